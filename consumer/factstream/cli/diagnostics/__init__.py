"""Checks of a deployment. None of them changes anything.

These findings fail a check. A `note` is no failure, and marks what a worker will do at its first
start or a setting that you may not have meant.

- The broker does not answer in 10 s, refuses the login or certificate, or advertises an address
  that does not answer.
- A renamed input topic is missing, a partition has no leader, a result topic is compacted, or a
  topic has one replica on several brokers.
- The LLM does not answer a short prompt in JSON within 20 s, or its key, credit, model or window is
  wrong.
- The index is missing, damaged or built with another embedding model, or OpenSearch cannot be
  reached or refuses the login or a search.
- The web usage file is not writable, or the named wiki does not answer.
- A model is not cached and cannot be downloaded, or `--device` names a GPU that cannot be used.
"""
