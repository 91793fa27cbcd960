"""What the codes in a `reason` field mean. A newer worker or your own verifier may give others."""

from factstream_schemas.dead_letter import DeadLetterReason
from factstream_schemas.results import Label

DEAD_LETTER_REASONS = {
    DeadLetterReason.UNREADABLE: "The record is in no format that the worker can read.",
    DeadLetterReason.REFUSED: "The record is past a limit, so no model read it.",
    DeadLetterReason.CHECKER_FAILED: "The checker failed on it in each of `--attempts` tries.",
    DeadLetterReason.TIMED_OUT: "Its verdict overran the deadline in each try.",
    DeadLetterReason.WORKER_DIED: "Workers kept dying while they checked it.",
    DeadLetterReason.RESULT_TOO_LARGE: "Even a trimmed verdict did not fit in a Kafka record.",
}

SENTENCE_REASONS = {
    Label.REFUTED: {
        "answer_in_context": "The answer says that its context does not say, but it does.",
    },
    Label.UNCHECKED: {
        "no_evidence_source": "There is no index, and the message brought no evidence.",
        "unsupported_language": "The sentence is not in English.",
        "sentence_too_long": "It has over 1,200 characters, and a claim is never cut.",
        "too_old": "The message was older than `--max-age`. It gets no dead letter.",
        "unusable_model_reply": "The LLM's reply was cut off or failed a check, twice.",
        "context_window_too_small": "The claim and the least evidence do not fit the LLM's window.",
        "model_refused": "The LLM server works, but refused this input twice.",
        "web_cap_reached": "The day's allowance of searches or pages is spent.",
        "web_credit_exhausted": "The search service or page reader has no credit left.",
        "web_message_limit": "The message has used its `--web-searches-per-message`.",
        "web_search_failed": "The search service works, but failed on this query.",
        "web_pages_unreadable": "None of the pages that were found could be read.",
    },
    Label.NOT_ENOUGH_INFO: {
        "no_evidence": "No passage is about the claim.",
        "inconclusive_evidence": "The quoted passage is the closest, and does not settle it.",
        "weak_contradiction": "The quoted passage objects, but not confidently enough.",
        "conflicting_evidence": "The quoted passages or fact-checks disagree.",
        "stale_evidence": "The quoted passage is from another time.",
        "undated_evidence": "The quoted passage has no date, and things may have changed.",
        "ambiguous_reference": "The sentence may be about something else than the evidence is.",
        "detail_not_in_context": "It has a link, phone number, code or citation mark that the "
        "answer's context lacks.",
        "cut_off": "It would be refuted, but its end is missing.",
        "some_pages_unreadable": "Some web pages could not be read, and the rest do not settle it.",
    },
    Label.NOT_CHECKWORTHY: {
        "not_factual": "It states no fact.",
        "question": "It only asks something.",
        "opinion": "It is an opinion. Only the LLM engine gives this reason.",
        "request": "It asks someone to act. Only the LLM engine gives this reason.",
        "hypothetical": "It only supposes something. Only the LLM engine gives this reason.",
        "quoted_to_reject": "Its author repeats the claim without asserting it.",
        "refusal": "The answer says, rightly, that its context does not say.",
        "heading": "It is a heading.",
        "lead_in": "It only introduces what follows.",
        "code": "It is program code.",
        "thinking": "It is a model's thinking, in `<think>` tags or before a lone `</think>`.",
        "no_words": "It has no words to check.",
    },
}

WITHHELD_REASONS = {
    "no_candidate": "No rewrite passed the checks and won the vote.",
    "not_supported": "The evidence does not support the rewritten sentence as a whole.",
    "error_outside_sentence": "The wrong words came from the prompt or an earlier sentence.",
    "reverses_author": "The fix would turn the point of someone's post around.",
    "contradicts_message": "The fix would contradict the rest of the message.",
    "corrector_failed": "Correcting failed in every try.",
    "timed_out": "Correcting overran its deadline.",
    "superseded": "The message was edited or deleted while it was being corrected.",
    "reviewed": "A reviewer overruled the verdict.",
}
