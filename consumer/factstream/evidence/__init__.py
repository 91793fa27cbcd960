"""Where evidence comes from: the index, its retrievers and a message's own context."""
