// Why a sentence got its label, or a correction was withheld: in brief, and in full.

const REASONS = {
  // The evidence does not decide it.
  no_evidence: ["no evidence found", "No passage supports or contradicts it."],
  inconclusive_evidence: [
    "nothing settles it",
    "The quoted passage is the closest, and does not settle it.",
  ],
  weak_contradiction: [
    "doubted, not refuted",
    "The quoted passage objects, but not confidently enough.",
  ],
  conflicting_evidence: ["sources disagree", "The quoted passages disagree."],
  stale_evidence: ["evidence from another time", "The quoted passage is from another time."],
  undated_evidence: [
    "evidence has no date",
    "The quoted page has no date, and things may have changed since.",
  ],
  ambiguous_reference: [
    "unclear what is meant",
    "It may be about something else than the passage is.",
  ],
  cut_off: ["its end is missing", "The sentence was cut off."],
  detail_not_in_context: [
    "a detail is not in its context",
    "It gives a link, phone number, code or citation mark that the answer's context does not have.",
  ],
  some_pages_unreadable: [
    "some pages were not read",
    "Some web pages could not be read, and the others do not settle it.",
  ],

  // It is refuted.
  answer_in_context: [
    "its context does answer",
    "It says that its sources do not say, and the quoted passage does.",
  ],

  // A person decided it. This also withdraws a correction.
  reviewed: ["reviewed", "A reviewer overruled the machine."],

  // There is nothing to check.
  not_factual: ["states no fact", "It states no fact."],
  question: ["a question", "It asks something, and states no fact."],
  opinion: ["an opinion", "It is an opinion, which no evidence could settle."],
  request: ["a request", "It asks someone to do something, and states no fact."],
  hypothetical: ["only a supposition", "It supposes something, and does not say that it is so."],
  quoted_to_reject: [
    "repeated, not asserted",
    "Its author repeats the claim without asserting it.",
  ],
  refusal: ["declines to answer", "The answer only says that its sources do not say."],
  heading: ["a heading", "It is a heading, and not a statement."],
  lead_in: ["an introduction", "It only introduces what follows."],
  code: ["program code", "It is program code, and not a statement."],
  thinking: ["a model's thinking", "It is a model's thinking, and not part of its answer."],
  no_words: ["has no words", "It has no words to check."],

  // It could not be checked. Those of the LLM, the web and the worker also withhold corrections.
  no_evidence_source: [
    "nothing to check against",
    "There is no index, and the message brought no evidence.",
  ],
  unsupported_language: ["not in English", "It is not English, the only language that is checked."],
  sentence_too_long: ["a sentence is too long", "The sentence is too long to be checked whole."],
  unusable_model_reply: [
    "the LLM's reply was unusable",
    "The LLM was asked twice, and neither reply could be used.",
  ],
  context_window_too_small: [
    "too long for the LLM",
    "The claim and its evidence are more than the LLM can read at once.",
  ],
  model_refused: ["the LLM refused it", "The LLM's server refused this text."],
  web_cap_reached: [
    "the day's searches are spent",
    "The day's allowance of web searches or pages was spent.",
  ],
  web_credit_exhausted: [
    "no credit for the web",
    "The service that searches or reads the web had no credit left.",
  ],
  web_message_limit: [
    "too many claims to search",
    "The message had already used all of its web searches.",
  ],
  web_search_failed: ["the web search failed", "The web search for this claim failed."],
  web_pages_unreadable: [
    "no page could be read",
    "None of the web pages that were found could be read.",
  ],
  unreadable: ["could not be read", "The message's record could not be read."],
  refused: ["over a size limit", "The message is over a limit on its size, so no model read it."],
  checker_failed: ["checking failed", "The checker failed on this message at every attempt."],
  timed_out: ["took too long", "The work took longer than its deadline allows."],
  worker_died: ["crashed the worker", "A worker crashed on this message, so it was set aside."],
  result_too_large: ["its result is too large", "The result was too large for a Kafka record."],
  too_old: ["waited too long", "The message was past the age limit when a worker came to it."],

  // A correction was withheld.
  no_candidate: ["no good rewrite", "No rewrite passed the checks."],
  not_supported: ["rewrite not supported", "The evidence does not support the rewrite as a whole."],
  error_outside_sentence: [
    "the error is elsewhere",
    "The wrong words are in the prompt or an earlier sentence, so this one cannot be rewritten.",
  ],
  reverses_author: [
    "a fix would reverse it",
    "The only fix says the opposite of what the author meant.",
  ],
  contradicts_message: [
    "a fix would clash",
    "The fixed sentence would contradict another sentence of the message.",
  ],
  corrector_failed: ["correcting failed", "Correcting failed at every attempt."],
  superseded: [
    "edited or deleted meanwhile",
    "The message was edited or deleted while it was being corrected.",
  ],
};

/** A newer worker, or a verifier of the user's own, can give a code that is not listed. */
export function explain(code) {
  const spaced = code.replaceAll("_", " ");
  const unlisted = [spaced, `Reason: ${spaced}.`];
  const [brief, full] = Object.hasOwn(REASONS, code) ? REASONS[code] : unlisted;
  return { brief, full };
}
