"""Removes messages from every reader of the results, and from the reviews.

An erasure outranks every earlier version, so no replay, late worker or recheck brings the message
back. A message that is sent again afterwards is a new one. The deletion's `source_topic_id` is
`erased`, and its `source_timestamp` is the time of erasing.

For each author it also publishes a deletion with the id `author:<hash>`, which is the 16-byte
BLAKE2b of the name, in hexadecimal. The monitor and the notifier then erase that author's messages
that Kafka has already dropped, which the command does not count.

A claim review that was made on an erased message takes the words of another copy that Kafka has, or
else is erased too. The copies' verdicts are replaced, and the report counts their earlier records.

A worker erases a Bluesky account's posts when Jetstream gives it the status `deleted`, which is
read as a delete of the id `at://<did>`. A deactivated or suspended account may come back, so its
posts stay. The worker must be allowed to read the verdicts topic. `produce` sends these deletes to
partition 0, so that only one worker keeps the temporary list of posts that they need.
"""
