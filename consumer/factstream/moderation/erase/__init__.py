"""Removes messages from every reader of the results, and from the reviews.

An erasure outranks every earlier version, so no replay, late worker or recheck brings the message
back. A message that is sent again afterwards is a new one. The deletion's `source_topic_id` is
`erased`, and its `source_timestamp` is the time of erasing.

`--author` finds only what is still in Kafka. If the monitor keeps messages for longer, name the
older ones by their keys. A claim review that was made on an erased message stays in the words of
another copy, if there is one. Earlier verdicts of those copies still quote the erased wording, and
are not counted in the report.

A worker erases a Bluesky account's posts when Jetstream gives it the status `deleted`, which is
read as a delete of the id `at://<did>`. A deactivated or suspended account may come back, so its
posts stay. The worker must be allowed to read the verdicts topic. `produce` sends these deletes to
partition 0, so that only one worker keeps the temporary list of posts that they need.
"""
