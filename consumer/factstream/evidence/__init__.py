"""Where evidence comes from: the index, its retrievers and a message's own context."""

import ctypes
from contextlib import suppress

# On Linux, USearch carries parts of the C++ library. Loaded before the system's own, they break
# number parsing in it, and OpenVINO can then read no model.
with suppress(OSError):
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
