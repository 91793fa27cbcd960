"""Mask-to-Correct+: from a refuted sentence to its smallest true rewrite."""
