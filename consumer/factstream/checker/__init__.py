"""The flow for one message, and the assembly of its models, evidence and cache."""
