"""Writes docs/reference from the settings, schemas, alert rules and docstrings."""
