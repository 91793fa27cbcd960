"""The analysts' page: a store fed from the result topics, and the server that shows it.

"Spreading now" lists refuted claims, and unverified ones with two or more authors. They are ranked
by their distinct authors plus their growth, which is the new authors of the period's last quarter
less those of the quarter before. A post with no `metadata.author` counts as its own author. It
counts at its `created_at`, or at its check if that is missing or implausible, so a replayed archive
does not seem to be spreading. A claim has its review's label, or else the one of `refuted` and
`supported` that more authors' posts got.

Exact copies are one claim, as are posts that assert one fact-check or that one review decided.
Another wording joins one of the latest 250,000 if a small NLI model finds it the same as that
claim's first wording, and it has no other number, name, period, negation or roles. A claim of over
500 characters joins only its copies. A refuted claim that names nobody joins only those that the
same document refutes. Links to a claim work as long as a stored post has its wording.

A search finds messages with all of its words and `"quoted phrases"`, in their text or fact-checks.
It ignores case, accents and punctuation, so `covid19` finds "COVID-19". A word may go on, but a
number must be whole. It also finds an id, a key, or a whole part of an id between slashes. There is
no search index, which would keep the words of deleted posts.

The CSV export is UTF-8 with a byte-order mark. It puts an apostrophe before a `=`, `+`, `-` or `@`
that could start a cell, and cuts a cell at 32,000 characters.

A banner warns when Kafka is silent for 10 seconds, 500 results wait to be read, or nothing was
checked for 5 minutes. It also warns when the last 50 messages all went unchecked, or most were
checked over 15 minutes late.

The store is one SQLite file that only its owner can read, by default
`~/.local/state/factstream/monitor.sqlite` on Linux. One monitor uses it at a time, and joins no
consumer group. An older format is upgraded, and a later one is refused. A deleted, edited or
expired text is overwritten within seconds, and a hash of its key stays for 30 days past the
retention, to keep out late verdicts. The monitor rebuilds the store by itself if it may have missed
results.

The server answers only to `localhost`, IP addresses and `--monitor-hostnames`, so DNS rebinding
fails. Other sites cannot read, frame or post to it. It loads nothing from elsewhere, shows all text
as text with direction controls spelled out, and keeps no access log. The paths under `/api` belong
to the page, and may change.
"""
