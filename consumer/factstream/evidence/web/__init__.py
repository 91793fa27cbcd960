"""Evidence from a web search: its snippets, or the pages that it finds.

A query is the claim's words and numbers, up to 400 characters, without links, e-mail addresses or
punctuation. Operators such as `site:`, `-word`, `OR`, `!bang`, `:lang` and `<timeout` therefore
have no effect. No redirect is followed. Jina Reader gets only public http(s) results, and none from
a site that the message names. Keys, queries and addresses stay out of logs and metrics.

These never count as evidence:

- The post itself, as named by `metadata.url`, `metadata.uri` or its `id`.
- A sentence or title that repeats a sentence of the message, or quotes four or more of its words,
  unless it rejects them or is from `--web-reference-domains`. A page that retells the post in other
  words is not recognised, and only `--web-allow-domains` keeps it out.
- Social networks, open blog hosts, archives, link shorteners, satire sites, and wiki talk and user
  pages. Allowing such a domain by name lifts its denial.
- Headings, tables, code, block quotes, comments, what stands under "Claim" or "Myths", and all past
  a page's first 200,000 characters.

A listed domain covers its subdomains, and a denial wins. The lists filter the results and do not
change the query, so a short allow list leaves few.

A sentence that is cut by an ellipsis never refutes, and supports only if it is from a reference
work. An undated page does not refute a claim about something that changes. An undated reference
work counts as current, except for a running toll. A page's date is the search result's, or one that
it states in ISO 8601, and never its `Last-Modified` header.

A sentence costs one search, and one more for each of its `refined_claims` and each other thing that
its pronoun could mean. A correction costs none. The usage file,
`~/.local/state/factstream/web-usage.sqlite` on Linux, holds only counts. A try that timed out stays
counted, since it may be billed. Jina bills by tokens, which the page cap bounds only roughly.

A timeout, a 429, a 5xx or a malformed reply is an outage after `--web-attempts` tries, and so are
SearXNG's unresponsive engines. A wrong key or address stops the start. A service without credit is
tried again after 5 minutes. A snippet stands in for a page that Jina refuses, reports with a
`warning`, or returns with over 8 MiB. After a failure, a fixed test request is sent. If that works,
the service is not down, so only the one claim is left `unchecked` and the worker goes on.
"""
