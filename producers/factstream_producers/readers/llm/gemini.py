"""Gemini's responses, from the API, Vertex AI or the Python SDK."""

from cachetools import LRUCache

from factstream_producers.readers.json_values import Object
from factstream_producers.readers.llm.form import Reply, Turn
from factstream_producers.readers.llm.turns import parts_of, request_turns, search_results, text_of
from factstream_producers.readers.llm.values import as_text, as_time, at, each, folded, string
from factstream_producers.readers.skips import Skip

FORMAT = "gemini"
_OWN_FIELDS = {"promptfeedback", "usagemetadata"}
# The older SDKs' `to_dict` writes the enum's number.
_REASONS = {"1": "STOP", "2": "MAX_TOKENS", "3": "SAFETY", "4": "RECITATION"}
_STREAMS_REMEMBERED, _SAMPLE_CHARACTERS = 10_000, 200
# A count may include some tokens that are not shown, such as those of a search query.
_HIDDEN_TOKENS = 50


class Streams:
    """A stream's last chunk looks like a whole answer, but shares its id with the earlier ones."""

    def __init__(self) -> None:
        self._samples: LRUCache[int, str] = LRUCache(_STREAMS_REMEMBERED)

    def is_chunk(self, reply: Reply) -> bool:
        """Give it the replies in their order. One that contains an earlier chunk is whole."""
        if reply.format != FORMAT or not (string(reply.id) and reply.choices):
            return False
        key, text = hash(reply.id), text_of(reply.choices[0].parts).strip()
        sample = self._samples.get(key, "")
        if reply.skip is Skip.STREAMED_CHUNK:
            # A short chunk could recur by chance, and the first may have gone to another worker.
            self._samples[key] = max(sample, text[:_SAMPLE_CHARACTERS], key=len)
        return sample not in text


def read(response: Object) -> Reply | None:
    body = folded(response)
    candidates = list(map(folded, each(body.get("candidates"))))
    is_answer = any("finishreason" in c or at(c, "content", "parts") for c in candidates[:1])
    if not is_answer and _OWN_FIELDS.isdisjoint(body):
        return None
    reply = Reply(
        FORMAT,
        list(map(_candidate, candidates)),
        body.get("responseid"),
        string(body.get("modelversion")),
        as_time(body.get("createtime")),
        request_turns(body.get("automaticfunctioncallinghistory")),
    )
    if folded(body.get("promptfeedback")).get("blockreason"):
        reply.skip = Skip.REFUSAL
    elif not any(choice.finish_reason for choice in reply.choices) or _is_tail(body, candidates):
        reply.skip = Skip.STREAMED_CHUNK
    return reply


def _is_tail(body: Object, candidates: list[Object]) -> bool:
    """A last chunk counts the whole answer's tokens, and each token is at least one byte."""
    usage = {name: n for name, n in folded(body.get("usagemetadata")).items() if isinstance(n, int)}
    texts = [at(part, "text") for c in candidates for part in each(at(c, "content", "parts"))]
    if not texts or not all(map(string, texts)) or usage.get("tooluseprompttokencount"):
        return False
    # Only some of Google's services leave the thinking out of the candidates' count.
    others = usage.get("prompttokencount", 0) + usage.get("thoughtstokencount", 0)
    tokens = min(usage.get("candidatestokencount", 0), usage.get("totaltokencount", 0) - others)
    return tokens > len("".join(texts).encode(errors="replace")) + _HIDDEN_TOKENS


def _candidate(candidate: Object) -> Turn:
    parts = parts_of(at(candidate, "content", "parts"))
    chunks = each(folded(candidate.get("groundingmetadata")).get("groundingchunks"))
    # A chunk from the web has an address and no text.
    sources = [chunk.get("retrievedcontext") or chunk.get("maps") for chunk in map(folded, chunks)]
    if sources:
        parts += search_results(sources)
    index = candidate["index"] if isinstance(candidate.get("index"), int) else None
    reason = as_text(candidate.get("finishreason") or None)
    return Turn("assistant", parts, _REASONS.get(reason, reason) or None, index)
