"""Reissues the verdicts that a change to the evidence has made wrong."""
