"""The chat completion format: what we send, and what each kind of answer means."""

import math
from dataclasses import dataclass, replace
from typing import Any

import orjson
import regex
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from factstream.runtime.http import NotWorthRetrying, Reply, Unavailable

# A server turns <|im_start|> or [INST] into a control token wherever it stands, so in data they are
# written as JSON escapes.
_CONTROL_TOKEN_START = regex.compile(r"<|\[(?=[/\p{L}|])")
# More than common tokenizers need: one token for each digit, four letters, or byte of the rest.
_TOKEN = regex.compile(rb"[A-Za-z]{1,4}|\S")
_TEMPLATE_TOKENS = 64
_OVERFLOW = regex.compile(
    rb"(?i)context[ _](?:length|size|window)|input_(?:tokens|text)|prompt is too long"
)
_REQUESTS_FAULT = (400, 413, 422)
# Not "quota" alone, which is also what some services call a rate limit.
_NO_CREDIT = regex.compile(rb"(?i)insufficient[ _](?:quota|balance|credit|funds)")
_NORMAL_ENDS = ("stop", "eos", "eos_token")
# A template's own tokens are counted as written, and are not shown.
_UNSEEN_TOKENS = 16


@dataclass(frozen=True)
class Chat:
    """The fixed instructions come first and the data last, so that a server can cache the start."""

    instructions: str
    data: str
    schema: dict[str, Any]
    max_tokens: int

    @property
    def tokens(self) -> int:
        """An estimate from above of the window that it needs, with its reply."""
        prompt = _TOKEN.findall((self.instructions + self.data).encode())
        return len(prompt) + _TEMPLATE_TOKENS + self.max_tokens

    def with_example(self) -> "Chat":
        """Return the same request with harmless data. Each prompt ends in an example exchange."""
        return replace(self, data=self.instructions.splitlines()[-2])


def as_data(values: dict[str, Any]) -> str:
    """Return JSON in which no text can pass for anything but a string."""
    return _CONTROL_TOKEN_START.sub(lambda m: f"\\u{ord(m[0]):04x}", orjson.dumps(values).decode())


class Overflow(Exception):
    """The prompt and its reply do not fit the context window."""


class Rejected(Exception):
    """The server refused a request, and would refuse it again."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(str(reply.failure()))
        self.status = reply.status
        self.explanation = _explanation(reply.json())
        """The server's words, which may quote the request."""

    @property
    def blames_request(self) -> bool:
        return self.status in _REQUESTS_FAULT


class GenerationFailed(Unavailable):
    """The server is up, but failed on this request."""


class NoCredit(NotWorthRetrying):
    def __init__(self, reply: Reply) -> None:
        super().__init__(f"has no credit left for this key (HTTP {reply.status}). Add some")


class _TokenChoice(BaseModel):
    token: str
    logprob: float


class _Logprobs(BaseModel):
    content: list[_TokenChoice] | None = None


class _Message(BaseModel):
    content: str | None = None
    reasoning: Any = Field(None, validation_alias=AliasChoices("reasoning", "reasoning_content"))


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _PromptDetails(BaseModel):
    cached_tokens: int | None = Field(None, ge=0)


class TokenUsage(BaseModel):
    prompt_tokens: int = Field(0, ge=0)
    completion_tokens: int = Field(0, ge=0)
    prompt_tokens_details: _PromptDetails | None = None
    reasoning_tokens: int | None = Field(
        None, validation_alias=AliasPath("completion_tokens_details", "reasoning_tokens")
    )

    def by_kind(self) -> dict[str, int]:
        cached = self.prompt_tokens_details.cached_tokens if self.prompt_tokens_details else 0
        return {
            "prompt": self.prompt_tokens,
            "cached": cached or 0,
            "completion": self.completion_tokens,
        }


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: TokenUsage | None = None

    @property
    def text(self) -> str | None:
        """None unless the model ended it: a reply that was cut off also comes with HTTP 200."""
        choice = self.choices[0]
        return choice.message.content if choice.finish_reason in _NORMAL_ENDS else None

    @property
    def shows_thinking(self) -> bool:
        """Some servers send the thoughts, some count them, and some only bill for them."""
        message, usage = self.choices[0].message, self.usage or TokenUsage()
        unseen = usage.completion_tokens - len(message.content or "")
        thoughts = str(message.reasoning or "").strip()
        return bool(thoughts or usage.reasoning_tokens or unseen > _UNSEEN_TOKENS)

    @property
    def has_logprobs(self) -> bool:
        logprobs = self.choices[0].logprobs
        return bool(logprobs and logprobs.content)

    def was_clamped(self, max_tokens: int) -> bool:
        """Tell whether the window, and not our own limit, cut the reply off."""
        written = self.usage.completion_tokens if self.usage else max_tokens
        return self.choices[0].finish_reason == "length" and 0 < written < max_tokens

    def probability(self, pattern: str) -> float:
        """Return how likely the model was to write the pattern's group, or 1 if that is unknown."""
        logprobs = self.choices[0].logprobs
        tokens = (logprobs.content if logprobs else None) or []
        # The last, since a model's thoughts may be among the tokens, with drafts of its answer.
        *_, match = None, *regex.finditer(pattern, "".join(choice.token for choice in tokens))
        total, start = 0.0, 0
        for choice in tokens if match else ():
            end = start + len(choice.token)
            if match and start < match.end(1) and end > match.start(1):
                total += min(choice.logprob, 0)
            start = end
        return math.exp(total)


def read_completion(reply: Reply) -> Completion:
    """Raises Overflow, Rejected, or Unavailable for what is worth another try."""
    if reply.status == 413 or (reply.status in (400, 422, 500) and _OVERFLOW.search(reply.body)):
        raise Overflow
    if reply.status == 402 or (reply.status == 429 and _NO_CREDIT.search(reply.body)):
        raise NoCredit(reply)
    if reply.status == 500:
        raise GenerationFailed(str(reply.failure()))
    if reply.status in (408, 409, 429) or reply.status > 500:
        raise reply.failure()
    if reply.status != 200:
        raise Rejected(reply)
    try:
        completion = Completion.model_validate_json(reply.body)
    except ValidationError:
        raise GenerationFailed("answered with something that is no chat completion") from None
    ending = completion.choices[0].finish_reason
    if ending == "abort":
        raise Unavailable("aborted the request")
    if ending == "error":
        raise GenerationFailed("failed while it wrote the reply")
    return completion


def _explanation(body: Any) -> str:
    """Servers put it in `error.message`, `error`, `message` or `detail`."""
    while isinstance(body, dict):
        body = body.get("error") or body.get("message") or body.get("detail")
    return body if isinstance(body, str) else ""
