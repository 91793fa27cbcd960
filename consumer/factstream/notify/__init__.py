"""Sends cases and alerts to a webhook, from a store that follows the result topics.

Each event is sent at least once, with the same `id` and `webhook-id`. Events go one at a time,
alerts first, and those of one case in order. Only a 2xx answer counts, and redirects are not
followed. Results that are read together make one event. A claim that has been under the limit for a
day can start spreading again.

- While the receiver is down, events wait. Attempts are up to 30 s apart, or as `Retry-After` asks,
  up to an hour.
- After a start, nothing is sent until the topics are read to their end, because a waiting post may
  have been deleted. A deletion replaces a post's waiting events with one that has no text.
- An event counts as refused after a 400, 413 or 422, or if it fails while others succeed (for 429
  and 503, after an hour). Other cases go on. After five refusals an alert fires, and it is tried
  every 10 minutes until you discard it or a newer event replaces it.

To change the secret, set the new and the old one with a space between them until the receiver has
the new one. With no secret, requests are unsigned. Neither the URL nor the secret is logged.

The store holds the only copy of waiting events, the last 48 hours of results, and a hash for each
open case. A deleted post's text leaves it within seconds. With `--metrics-port`, `/readyz` fails
while Kafka or the receiver is down.

Slack gets escaped plain text, with at most three refuted sentences and no link previews. It takes
about one message a second, so on a busy stream use `--webhook-events claim.spreading`. An incoming
webhook cannot change a message, so a retry can show twice, and a deleted post's text stays in the
channel.
"""
