"""The local engine: pretrained models in this process."""

import os

# torch reads these as it loads, so they are set before any module here imports it.
# Threads that spin while they wait would starve other workers on the same cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# oneDNN keeps a kernel and its buffers for every input shape, which grows to gigabytes.
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
