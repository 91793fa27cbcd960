"""Removes messages from every reader of the results, and from the reviews."""
