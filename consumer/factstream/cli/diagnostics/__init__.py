"""Checks of a deployment. None of them changes anything."""
