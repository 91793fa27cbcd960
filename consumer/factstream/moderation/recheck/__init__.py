"""Reissues the verdicts that a change to the evidence has made wrong.

A message is checked again if its results cite a changed id, or if a search for one of its claims
finds a changed passage or fact-check. Every message is checked again if the index has no record of
its verdict's version. That is so for a new index, a Lucene one, one last changed by factstream
0.1.0, and after 100,000 changes.

The result is published only if a label, reason, listed fact-check or correction differs, or a cited
quote is gone. It keeps the original's `source`, so it never outranks an edit or a deletion. A
message with no `created_at` is judged as of its Kafka timestamp.

Dead letters, messages that were too old, and answers with their own context are skipped. A message
is left as it is, and counted, if its prompt has expired from the input topic, or if it was checked
with a web search or an LLM that the recheck lacks.

Run one recheck at a time. It keeps no state, so it can always be run again. Under access rules it
reads every topic but the dead letters, and writes the two result topics.
"""
