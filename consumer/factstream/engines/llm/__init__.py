"""The engine that asks an LLM behind an OpenAI-compatible server.

The LLM does the steps in `--llm-steps`. Retrieval and the scoring of corrections stay local.
The prompts are in `consumer/factstream/engines/llm/prompts/`.

- `checkworthiness` takes 12 sentences in a call. A rewrite that loses a negation, hedge, tense or
  attribution, or adds a fact, gives way to the wording that rules make.
- `extraction` takes 8 claims. Entities must occur in the claim, and elements that leave words out
  cannot support it.
- `verification` takes 4 claims or 12 elements, each with up to 5,000 characters of passages. A
  label must cite the supplied sentences by number, so quotes are verbatim. No rule overrules it.
- `refinement` takes 8 groups of elements, and may add no word to the claim.
- `filling` takes the claim, its masked forms and one retriever's passages, and writes whole
  sentences.

Text is sent as JSON strings with chat control tokens escaped, and two messages never share a call.
Instructions in a post cannot get round these checks, but may still sway the choice of label. For a
small window, calls are split and the weakest passages go, and the claim is never cut. Instructions
come first in each prompt, to suit a prefix cache.

At start-up one short request finds out whether the server can turn thinking off, and gives
log-probabilities. With them, `refuted` needs a probability of `min_refutation_confidence`. That is
not calibrated, so `confidence` is null. A model that cannot stop thinking is asked for low effort
and given `--llm-thinking-tokens`, and the server must keep its thoughts out of `content`.

An unusable reply is asked for once more. A server that is down, stalled or out of credit (402, or
429 with `insufficient_quota`) is an outage after `llm_attempts` tries or `llm_timeout` seconds. A
failing call for several inputs is first split in two.
"""
