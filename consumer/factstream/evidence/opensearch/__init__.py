"""An evidence index in OpenSearch.

The first build creates the index, whose format is 1. Its shards and replicas are those of the
cluster's index templates. Passages and fact-checks have separate fields, with the stems of the
folder index for BM25 and a Lucene HNSW graph for vectors. The stems of each claim and its vector
are sent to the cluster. What is remembered of feeds is in a second index, `NAME.factstream-feeds`,
since their links may hold keys.

The login is HTTP basic authentication, from the settings or else from the address. Workers need
`read` on `NAME`. `factstream index` needs `indices_all` on both indexes, and the cluster
permissions `cluster_composite_ops` and `indices:data/read/scroll*`.

A build publishes its changes in batches of a little over 1,000 passages, each whole or not at all.
Rows carry the numbers of the batches that added and removed them, and one document lists the
batches that are published. So a version never changes, a killed build shows nothing of its last
batch, and builds need no lock. Where two change one id, the later wins. `--prune` spares what other
builds add while it runs. Do not write to the index by other means, or use segment replication.

Workers ask for the version at most once a second. A search is tried three times. A timeout, a
failed shard, a refused login or a missing index is then an outage of the dependency `opensearch`.
When a command starts, a wrong setting ends it. A build waits up to 10 minutes for the cluster.

Results can differ a little from the folder's. Dense search is always approximate, a query has at
most 512 distinct words, and BM25 counts removed passages until they are deleted and merged. Those
stay for two hours, and the next build then deletes them. So a correction or a recheck whose version
was replaced over an hour ago goes on with the newest. A build also deletes what one that was killed
over a day ago left unpublished.
"""
