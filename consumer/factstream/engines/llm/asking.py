"""Puts a step's inputs to the LLM: several to a call, within the window, and checked one by one."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, ClassVar, Generic, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from factstream.engines.llm.chat import Chat, Completion, Overflow, as_data
from factstream.engines.llm.server import LLMServer
from factstream.runtime.tasks import concurrently
from factstream.verify.steps import Finding
from factstream_schemas import Label

Input = TypeVar("Input")
Output = TypeVar("Output")

_PROMPTS = files("factstream.engines.llm") / "prompts"
UNUSABLE = Finding(Label.UNCHECKED, "unusable_model_reply")
REFUSED = Finding(Label.UNCHECKED, "model_refused")
TOO_LONG = Finding(Label.UNCHECKED, "context_window_too_small")
# Room for the white space of indented JSON, and for what is said of an unusable reply.
_SPARE_TOKENS = 48


class Answer(BaseModel):
    """What the model says of one input. A subclass's docstring would go into its schema."""

    model_config = ConfigDict(extra="forbid")


class Unusable(Exception):
    """An answer fails a check. The model is told these words when it is asked again."""


@dataclass(frozen=True)
class Given:
    """An answer, with the call that it came from."""

    answer: Any
    id: str
    completion: Completion


class Step(ABC, Generic[Input, Output]):
    name: ClassVar[str]
    """Names its prompt file and its metrics."""
    per_call: ClassVar[int]

    @abstractmethod
    def data(self, inputs: dict[str, Input]) -> dict[str, Any]:
        """Return what the model reads of the inputs, which are given by their ids."""

    @abstractmethod
    def answer_type(self, inputs: Sequence[Input]) -> type[Answer]: ...

    @abstractmethod
    def answer_tokens(self, item: Input) -> int:
        """Return the most that a sensible answer takes."""

    @abstractmethod
    def read(self, item: Input, given: Given, inputs: Sequence[Input]) -> Output:
        """Raises Unusable."""

    def shrunk(self, item: Input) -> Input | None:
        """Return it with less evidence or context, if it has any to spare. Never cut a claim."""
        return None


@dataclass(frozen=True)
class _Pending(Generic[Input]):
    position: int
    item: Input
    fault: str | None = None
    """What was wrong with its first answer."""


async def ask(
    server: LLMServer, step: Step[Input, Output], inputs: Sequence[Input]
) -> list[Output | Finding]:
    """Return an output for each input, or the finding that it is unchecked. All are of one message.

    Messages never share a call, so that one author's text cannot sway another's verdict.
    """
    asking = _Asking(server, step)
    await asking.ask([_Pending(position, item) for position, item in enumerate(inputs)])
    return [asking.outputs[position] for position in range(len(inputs))]


class _Asking(Generic[Input, Output]):
    def __init__(self, server: LLMServer, step: Step[Input, Output]) -> None:
        self._server = server
        self._step = step
        self.outputs: dict[int, Output | Finding] = {}

    async def ask(self, waiting: Sequence[_Pending[Input]]) -> None:
        calls: list[list[_Pending[Input]]] = []
        for pending in waiting:
            if calls and len(calls[-1]) < self._step.per_call and self._fits([*calls[-1], pending]):
                calls[-1].append(pending)
            else:
                calls.append([pending])
        await concurrently(map(self._call, calls))

    async def _call(self, batch: list[_Pending[Input]]) -> None:
        # The estimate is from above, so the server has the last word on what cannot be cut.
        first = batch[0]
        while len(batch) == 1 and not self._fits([first]) and (less := self._shrunk(first)):
            batch = [first := less]
        try:
            completion = await self._server.complete(
                self._step.name, self._chat(batch), divisible=len(batch) > 1
            )
        except Overflow:
            await self._call_with_less(batch, TOO_LONG)
            return
        if completion is None:
            # llama.cpp may report an overflow as a bare 500. Or one input is what is refused.
            await self._call_with_less(batch, REFUSED)
        elif failed := self._read(batch, completion):
            self._server.metrics.llm_unusable.labels(self._step.name).inc()
            if batch[0].fault is None:
                # If the whole reply was lost, one input may have derailed it.
                groups = [failed] if _answers(completion) else [[pending] for pending in failed]
                await concurrently(map(self.ask, groups))

    async def _call_with_less(self, batch: list[_Pending[Input]], otherwise: Finding) -> None:
        if half := len(batch) // 2:
            await concurrently(map(self._call, (batch[:half], batch[half:])))
        elif less := self._shrunk(batch[0]):
            await self._call([less])
        else:
            self.outputs[batch[0].position] = otherwise

    def _read(self, batch: list[_Pending[Input]], completion: Completion) -> list[_Pending[Input]]:
        """Keep the usable answers, and return the other inputs with their faults."""
        inputs = [pending.item for pending in batch]
        answer_type = self._step.answer_type(inputs)
        answers = _answers(completion)
        failed = []
        for key, pending in _numbered(batch).items():
            try:
                if key not in answers:
                    raise Unusable("it was missing, cut off or not JSON")
                given = Given(answer_type.model_validate(answers[key]), key, completion)
                self.outputs[pending.position] = self._step.read(pending.item, given, inputs)
            except (Unusable, ValidationError) as error:
                self.outputs[pending.position] = UNUSABLE
                fault = str(error) if isinstance(error, Unusable) else "it broke the format"
                failed.append(replace(pending, fault=fault))
        return failed

    def _shrunk(self, pending: _Pending[Input]) -> _Pending[Input] | None:
        item = self._step.shrunk(pending.item)
        return None if item is None else replace(pending, item=item)

    def _fits(self, batch: list[_Pending[Input]]) -> bool:
        return self._server.fits(self._chat(batch))

    def _chat(self, batch: list[_Pending[Input]]) -> Chat:
        inputs = {key: pending.item for key, pending in _numbered(batch).items()}
        data = self._step.data(inputs)
        # At temperature 0, the same request would only get the same reply.
        if faults := {key: p.fault for key, p in _numbered(batch).items() if p.fault}:
            data["why_your_last_answers_were_unusable"] = faults
        tokens = sum(map(self._step.answer_tokens, inputs.values())) + _SPARE_TOKENS
        schema = _schema(self._step.answer_type(list(inputs.values())), len(inputs))
        return Chat(_prompt(self._step.name), as_data(data), schema, tokens)


def _numbered(batch: Sequence[Input]) -> dict[str, Input]:
    return {str(number): item for number, item in enumerate(batch, start=1)}


@lru_cache(maxsize=256)
def _schema(answer_type: type[Answer], count: int) -> dict[str, Any]:
    """One required key for each input, so that the model can neither skip one nor add one."""
    fields: dict[str, Any] = dict.fromkeys(_numbered(range(count)), (answer_type, ...))
    answers: type[BaseModel] = create_model("Answers", __config__=Answer.model_config, **fields)
    return answers.model_json_schema()


def _answers(completion: Completion) -> dict[str, Any]:
    try:
        answers = orjson.loads(completion.text or "")
    except orjson.JSONDecodeError:
        return {}
    return answers if isinstance(answers, dict) else {}


@cache
def prompts_version() -> str:
    texts = sorted(file.read_text(encoding="utf-8") for file in _PROMPTS.iterdir())
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:12]


@cache
def _prompt(name: str) -> str:
    return "\n".join((_PROMPTS / f"{n}.md").read_text(encoding="utf-8") for n in ("common", name))
