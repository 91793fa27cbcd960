"""What the models do for verification and correction."""
