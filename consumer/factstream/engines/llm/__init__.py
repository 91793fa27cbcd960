"""The engine that asks an LLM behind an OpenAI-compatible server."""
