"""Measures the pipeline on labelled cases."""
