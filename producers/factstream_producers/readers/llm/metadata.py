"""Results repeat a log's metadata, so secrets and the words of the chat are taken out of it."""

import re
from collections.abc import Collection
from typing import Any

from factstream_producers.readers.json_values import Object
from factstream_producers.readers.llm.values import as_text, each

_SECRET = re.compile(
    r"(?:(?:api|access|secret|private|subscription)[._-]?key|token|secret|password|credential"
    r"|authorization|cookie|header|connection[._-]?string)s?(?:\.|$)",
    re.IGNORECASE,
)
# A bearer token, a key of OpenAI, Anthropic, Google, AWS or Hugging Face, a JWT, or a URL's login.
_SECRET_VALUE = re.compile(
    r"\b(?:Bearer [\w+/=.~-]{16}|sk-[\w-]{16}|AIza[\w-]{35}|A[KS]IA[A-Z\d]{16}|hf_[A-Za-z]{30})"
    r"|\.eyJ[\w-]{16}|://[^\s/@:]*+:[^\s/@]++@"
)
_CHAT = re.compile(
    r"(?:input|output|prompt|completion|content|message|instruction|argument|result|query|queries"
    r"|question|answer|text|history|document|chunk|passage|definition|template|variable|reasoning)"
    r"s?(?:\.|$)|(?:request|response)(?:\.object|\.toolcalls)?$",
    re.IGNORECASE,
)
_NAMES_SOMETHING = re.compile(r"(?:^|[._])(?:name|version|id)$", re.IGNORECASE)
_LABEL = re.compile(r"[\w.:/+-]{0,64}", re.ASCII)


def publishable(metadata: Object, said: Collection[str], prompt: str | None) -> Object:
    """`said` is the chat's texts. A label is kept under a name such as `prompt`, as in "v7"."""

    def is_chat(value: Any, is_named_so: bool) -> bool:
        text = as_text(value)
        is_said = any(isinstance(item, str) and item in said for item in each(value))
        if _LABEL.fullmatch(text):
            return is_named_so and is_said
        return is_named_so or is_said or bool(prompt and " " in prompt and prompt in text)

    def sifted(value: Any, is_in_chat: bool = False) -> Any:
        if isinstance(value, list):
            return list(map(sifted, value))
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, inner in value.items():
            has_secret_name = isinstance(inner, str | list | dict) and _SECRET.search(name)
            is_secret = has_secret_name or any(map(_looks_secret, each(inner)))
            named = bool(is_in_chat or _CHAT.search(name)) and not _NAMES_SOMETHING.search(name)
            if not is_secret and (isinstance(inner, dict) or not is_chat(inner, named)):
                kept[name] = sifted(inner, named)
        return kept

    return dict(sifted(metadata))


def _looks_secret(value: Any) -> bool:
    return isinstance(value, str) and _SECRET_VALUE.search(value) is not None
