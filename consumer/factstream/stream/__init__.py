"""Moves records between topics and a checker, losing none. It knows no NLP.

When a worker or Kafka fails:

- At a rebalance or a SIGTERM, a worker lets its work finish for `--drain-timeout`, cancels the rest
  and commits. It exits at most 14 s after that. A second signal stops it at once.
- If a worker is killed or frozen, the others take its partitions after `--session-timeout`. One
  that returns publishes nothing until a commit proves that it owns them.
- If Kafka is out of reach for `--broker-timeout`, the worker exits with 2. It does so too if a
  partition has records and none arrives for that long, and for at least 90 s.
- If one broker is killed or frozen, the worker goes on once Kafka has new leaders. A broker counts
  as frozen when a new connection gets no answer in 4 s.
- If Kafka refuses a batch, the results are sent again, in smaller batches if it was too large.
- If an input topic is deleted, the worker fails `/readyz` and goes on with the other. A topic that
  is created again is read from its start, which needs Kafka 2.8 or later.
- Records of aborted transactions are never checked, since input is read as `read_committed`.
  Records that retention removes unread are logged, and counted in `factstream_lost_offsets_total`.
- If the checker fails on `--max-failure-run` different texts with no sentence verified between
  them, the worker takes the fault to be its own. It exits with 2, and leaves the rest on the
  topics.

A record that is too damaged to show its id gets an `unchecked` verdict only if its key is known to
be that id. It is with `--keys-are-ids`, or if the worker has read keyed messages from that topic
and each key was its message's id. Otherwise an earlier verdict of that message stays.

Each commit tells the next owner whether this worker died. After two deaths without progress, a
partition's records run one at a time for 20 s, and a record that runs alone at two more deaths is
dead-lettered. A fatal record thus costs about four restarts. Too low a memory limit can blame an
innocent record, so remove the cause and replay `--reason worker_died`.

Deadlines count only a message's own work, so load never causes a dead letter. Every 2,000
characters of its own evidence count as one more sentence. A record is committed only with its
correction, and a correction that overruns its deadline is withheld.

Under load a worker pauses partitions but keeps polling, so it stays in its group and its memory
does not grow with the lag:

- It verifies `--max-in-flight` messages at once, and pauses a partition with twice as many waiting.
  One topic may fill three quarters of those places, so long answers leave room for posts. Of
  messages with five sentences or more, 16 run at once, or a quarter of the places if that is more.
- It makes `--max-pending-corrections` corrections at once. Others wait, and none is dropped. They
  hold up no verdict until they take `--max-buffered-bytes` of memory, which is about 3,000 posts,
  or one of them has kept its partition's commit `--max-uncommitted` records behind.
- When 256 verdicts are unacknowledged, further messages hold their places, so verdicts slow down.
- At `--max-buffered-bytes` it pauses the partitions with unfinished records, and 8 MiB later all of
  them. One more poll of up to 8 MiB may come on top, however well the input compresses.
- A partition that is `--max-uncommitted` records past its last commit waits for the oldest.

A record is read again after a crash, in a replay, or by a second group. Before a backlog, a worker
therefore reads the ids and positions in the result topics into a temporary file, which can delay
its first verdict. It then skips a record that was since edited or deleted (`superseded`), or
that has a verdict and is past `--max-age` (`already_checked`). It never replaces a good result with
a failure. It reads on every 5 s, so a delete in those last seconds is left to the
readers' upsert rule. A worker that may not read those topics warns, and does without this.

A refuted verdict gets no correction record if its message was deleted from another partition, or
if its worker was replaced. In both cases another result outranks it.

Delivery is not exactly once, because Kafka's transactions would not close the gap. aiokafka's
transactional commits cannot shut out a replaced worker, verdicts would wait for the slowest message
of their transaction, and calls to outside services would repeat anyway.
"""
