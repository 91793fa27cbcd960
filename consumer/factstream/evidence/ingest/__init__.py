"""Reads documents from a user's files."""
