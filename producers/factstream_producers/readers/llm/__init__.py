"""LLM logs. Each vendor's module maps its records onto `form`, and `answers` makes the messages.

An answer's context is every tool result in its chat, any `evidence` logged beside it, and:

- For OpenAI's chat completions and Responses, the file-search results, if the request had
  `include=["file_search_call.results"]`. For Azure's On Your Data, the citations, as `doc1`, `doc2`
  and so on.
- For Anthropic, the text documents, search results and fetched pages, or else the cited text.
- For Gemini, the grounding chunks that have text.
- For Bedrock's logs of Converse and InvokeModel, the text documents, search results and grounding
  sources.
- For LiteLLM's standard logging payload, the vector-store results.
- For a Langfuse generation or trace, what the trace's retrievers in the same record found. For a
  table that Langfuse exported, set `--text-field output`.

A tool result's title is the tool's name with its short arguments, such as `weather (city: Oslo)`,
but never a search query. Pictures and PDF files are not read.

The message's id is the response's `id`, `responseId` or `requestId`, a batch result's `custom_id`
or `key`, or for Ollama its position. Several choices become `<id>:0`, `<id>:1` and so on. Requests,
responses and metadata may be JSON inside strings. `--evidence-field`, `--prompt-field` and
`--id-field` name other places in an entry that logs one call.

The text is the answer's text blocks or its audio's transcript. Thinking is left out, also in tags
such as `<think>` or `<reasoning>`, and so is a last sentence that was cut off. Of an answer in
JSON, the `answer` and other strings of four words or more are read, but not its reasoning, sources
or inputs. The prompt is the user's last turn, and the latest turns before it are the `history`.

The metadata has the `model`, `format`, `choice`, `finish_reason`, `trace_id` and `span_id`, and the
request's and the entry's own metadata. Results repeat it, so it leaves out values that repeat the
chat, and fields named as keys, tokens, passwords or headers. Under a name such as `prompt`, `query`
or `output`, only a one-word label is kept. Under any other name, a value is left out if it holds a
bearer token, a JWT, a URL with a password, or a well-known vendor's key. Other secrets are not
recognised.

A single streamed chunk is skipped, but a list of all chunks as the `response` is read, as is the
last event of a Responses stream. Gemini does not mark its last chunk, which is recognised by the
`responseId` of an earlier chunk, or by a token count that is too high for its text.
"""
