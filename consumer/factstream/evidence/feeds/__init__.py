"""Evidence that is fetched into an index: from feeds, sitemaps and ClaimReview feeds.

Trafilatura takes each page's title and main text, without menus, comments, block quotes or
struck-out text. The date is the page's or else the feed's, and never a sitemap's `lastmod`. The id
is the link without `utm_` parameters. Scripts are not run, and links in a page are not followed. A
page without ClaimReview loses any paragraph that is labelled "Claim" or "Myth". A page is decoded
as a browser decodes it, by its byte-order mark, its `Content-Type` or its `meta` tag.

An entry that leaves a feed stays in the index until `--prune`. A page that leaves a sitemap is
removed, unless you give `--keep-missing` or it was listed as Google News.

A page is requested only if its entry is new, has changed or has no `lastmod`, and then with its
`ETag` and `Last-Modified`. This state is kept in `factstream-feeds`, inside the index's folder. A
page that you `--remove` comes back while its source lists it. Deleting that folder fetches
everything again, and lets a later `--prune` drop the articles that have left their feed.

- If a source fails, or one sitemap of an index fails or is empty, nothing of that source is
  removed. If a source fails that was never read, `--prune` is not carried out at all.
- A page that fails, is missing, is too large, is forbidden, redirects to the front page or has lost
  its ClaimReview keeps its last text, and is tried on the next run. Only 410 Gone removes it.
- A page with a new title and under half of its text may be an error or a login page, so the new
  text is taken only after a day.
- A new page with no text, or of an unknown type, is reported once.
- After a 429, or a 503 with `Retry-After`, the site is left alone for that long, or for a minute.
- A page with over 100,000 elements, or a tag with over 500 attributes, is left out. Parsing runs in
  a separate process, so a page that stalls it fails alone.

factstream obeys the robots.txt rules for `factstream` or `*`, and its `Crawl-delay`, and fetches
nothing if that file gives a server error. The host that you name may be private, but other links
and redirects are followed only to public addresses. `SSL_CERT_FILE` names your own certificate
authority. `HTTPS_PROXY` is not used, so name a proxy with `--feed-proxy`.

A login in the address is sent only to that host and port. Messages and citations hide it and any
key in the query. The files in `factstream-feeds` do hold such links, so only their owner can read
them.
"""
