"""Sentences, spans, markup and language."""
