"""Fits the small models that turn what the pretrained ones read into decisions."""
