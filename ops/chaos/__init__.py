"""Runs workers under faults, and audits the topics. `make chaos` runs it; tests use its parts."""
