"""The index on disk.

`factstream-index.json` names the format, the current generation, the embedding model and the
content's hash, and the running build holds `factstream-index.lock`. The format is 2 while there are
fact-checks, so that factstream 0.1.0 refuses the index and cannot lose them.

Each `factstream-generation-N` has the terms and passages in `words/` (Tantivy), half-precision
vectors in `vectors.usearch`, and perhaps `fact-checks/` and `lucene/`. `origins.json` lists the ids
of each file, and `changes.json` those that the latest builds changed.

A build holds its documents in memory, writes the next generation, and then replaces the JSON file
in one step. It needs room for a second copy of the vectors, and the previous generation stays until
the next change. The version hashes the documents and the model's name, so it is the same on any
machine. Dense search is exact up to 20,000 passages, and approximate above that.

Removed text is no longer found, but can stay in the files until Tantivy merges them. To erase it
from the disk, build a new index and delete the old one.
"""
