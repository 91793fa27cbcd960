"""Moves records between topics and a checker, losing none. It knows no NLP."""
