"""ElementCheck: from sentences to verdicts."""
