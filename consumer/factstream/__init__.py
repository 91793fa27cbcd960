"""A streaming fact-checker."""
