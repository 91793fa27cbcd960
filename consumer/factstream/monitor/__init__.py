"""The analysts' page: a store fed from the result topics, and the server that shows it."""
