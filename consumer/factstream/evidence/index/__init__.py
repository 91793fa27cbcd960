"""The index on disk.

`factstream-index.json` names the format, the current generation, the embedding model and the
content's hash, and the running build holds `factstream-index.lock`. The format is 2. An index of
format 1, from factstream 0.1.0, is read as it is and converted by its first change, with no
embedding.

Each `factstream-generation-N` has the terms and passages in `words/` (Tantivy), segments of
half-precision vectors in `vectors/`, and perhaps `fact-checks/` and `lucene/`. `changes-*.json`
list the ids that the latest builds changed.

A build writes the next generation, and then replaces the JSON file in one step. The previous
generation stays until the next change, unless the build compacts the index. The two share their
unchanged files through hard links, or have copies where the file system has none. Now and then an
update takes longer, because it merges segments. A Lucene index is written anew each time.

While they are indexed, documents wait in `TMPDIR`, which needs room for three times their size.
Memory grows only with the number of files and the largest document, and by about 600 MB for a
segment of 500,000 vectors, which is the largest.

The version hashes the documents and the model's name, so it is the same on any machine. An updated
index finds what a new one with the same documents would, with two exceptions. Dense search is
approximate in a segment of more than 25,000 passages, and where more than 64 passages tie for the
last place by BM25, the order of indexing chooses among them.

Compacting erases the text, terms and vectors of removed and replaced passages. It writes the index
anew, with no embedding, and deletes the previous generation. An index of up to 5,000 passages is
compacted by every build that removes or replaces one. That would make each update of a larger index
cost as much as its size, so there it waits until a fifth is removed, or for `factstream index
--compact`. Each build that leaves removed text says so.

On a local disk, a worker can finish its messages with a generation that was deleted. On a network
file system such as NFS, it may crash if another machine compacts the index meanwhile. It loses no
message, but for frequent updates across machines, use OpenSearch.
"""
