"""The local engine: pretrained models in this process."""
