"""Publish messages to factstream, and read its results."""
