"""The `factstream` command."""
