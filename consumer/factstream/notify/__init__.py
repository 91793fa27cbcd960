"""Sends cases and alerts to a webhook, from a store that follows the result topics."""
