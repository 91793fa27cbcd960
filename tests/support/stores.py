"""Holds the folder index and OpenSearch to one contract."""

import pytest

both_stores = pytest.mark.parametrize("place", ["folder", "opensearch"], indirect=True)
