"""Evidence from a web search: its snippets, or the pages that it finds."""
