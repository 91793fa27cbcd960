"""Confirm or overrule a verdict, or list, withdraw and export such reviews.

With KEY alone, it shows that message's verdict and the history of its reviews.
"""

import argparse
import asyncio
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack, aclosing
from typing import TYPE_CHECKING

import orjson
from pydantic import ValidationError

from factstream.checker.settings import CheckerSettings
from factstream.cli.flags import time_argument
from factstream.cli.loading import loaded_checker
from factstream.cli.render import review_lines, show
from factstream.cli.terminal import printable, report, stdout
from factstream.moderation import (
    Decision,
    Moderation,
    Outcome,
    ReviewConflict,
    ReviewError,
    Reviews,
)
from factstream.moderation.exports import claim_reviews, eval_cases
from factstream.moderation.inputs import reviewed_messages
from factstream.moderation.kafka import KafkaBroker
from factstream.runtime.errors import FactstreamError
from factstream.stream.metrics import Metrics
from factstream.stream.outages import Outages
from factstream.stream.reader import RecordReader
from factstream_producers import KafkaSettings, RecordTooLarge
from factstream_producers.readers import RecordSettings
from factstream_producers.readers.messages import first_problem, plain_name
from factstream_schemas import Label, Review, Stance, Topics, Verdict, result_key

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

_LABELS = [str(label) for label in Label if label is not Label.UNCHECKED]
_CONFLICT = 1


class Settings(Topics, KafkaSettings, CheckerSettings, RecordSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("key", nargs="?", metavar="KEY", help="a result's key: <input topic>/<message id>")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--label", type=plain_name, choices=_LABELS, metavar="LABEL", help=", ".join(_LABELS))
    action("--withdraw", action="store_true", help="take back KEY's review, or that of --replaces")
    action("--list", action="store_true", help="list the reviews in force")
    action(
        "--export",
        choices=["cases", "claimreview"],
        help="print the reviews in force as cases for 'eval', or those of claims for 'index'",
    )
    add("--reviewer", metavar="NAME", help="who decides")
    add("--note", metavar="TEXT", help="why; it is published with the verdict")
    add("--source", metavar="URL", help="a link to what the decision rests on")
    add("--all-copies", action="store_true", help="review the claim, in every post that asserts it")
    add("--sentence", type=int, metavar="N", help="the sentence that is meant, counted from 1")
    add("--replaces", metavar="ID", help="the review in force, if it is another reviewer's")
    add("--since", type=time_argument, metavar="TIME", help="look for copies from this time on")
    add("--history", action="store_true", help="list the reviews that have ended too")
    add("--json", action="store_true", help="print the reviews as JSON Lines")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    _require_complete(arguments)
    async with AsyncExitStack() as stack:
        moderation = Moderation(KafkaBroker(settings), settings, _Models(settings, stack))
        await stack.enter_async_context(moderation)
        await moderation.refresh()
        reviews = moderation.reviews
        if arguments.export == "cases":
            await _export_cases(settings, reviews)
        elif arguments.export:
            _print_json(claim_reviews(reviews))
        elif arguments.list:
            _print(reviews.all() if arguments.history else reviews.in_force(), arguments)
            report(f"Reviews in force: {len(reviews.in_force())}.")
        elif arguments.label or arguments.withdraw:
            return await _change(moderation, arguments)
        else:
            await _describe(moderation, arguments)
    return 0


def _require_complete(arguments: argparse.Namespace) -> None:
    if arguments.list or arguments.export:
        if arguments.key:
            raise FactstreamError("--list and --export take no KEY. Give KEY alone to see its own.")
    elif not (arguments.key or (arguments.withdraw and arguments.replaces)):
        raise FactstreamError("give a result's KEY, or --list or --export.")
    elif bool(arguments.label or arguments.withdraw) != (arguments.reviewer is not None):
        raise FactstreamError("--reviewer NAME goes together with --label or --withdraw.")
    elif arguments.source and not arguments.label:
        raise FactstreamError("--source goes with --label.")
    elif arguments.note and arguments.reviewer is None:
        raise FactstreamError("--note goes with --label or --withdraw.")


async def _export_cases(settings: Settings, reviews: Reviews) -> None:
    answers = [
        review
        for review in reviews.in_force("message")
        if review.source and review.source.topic in settings.inputs
        if review.has_context or review.source.topic == settings.llm_outputs_topic
    ]
    async with aclosing(RecordReader(settings, Outages(Metrics(settings.inputs)))) as reader:
        cases = list(eval_cases(reviews, await reviewed_messages(settings, reader, answers)))
    _print_json(*cases)
    if left_out := len(reviews.in_force()) - len(cases):
        report(f"Answers left out, since their context cannot be read from Kafka: {left_out}.")


async def _change(moderation: Moderation, arguments: argparse.Namespace) -> int:
    """Reviewers may change their own minds freely, and another's only by naming its review."""
    seen = arguments.replaces
    try:
        try:
            outcome = await _submit(moderation, arguments, seen)
        except ReviewConflict as conflict:
            if seen or conflict.current.reviewer != arguments.reviewer.strip():
                raise
            outcome = await _submit(moderation, arguments, conflict.current.id)
    except ReviewConflict as conflict:
        report(f"Nothing was changed: {conflict}")
        report(f"To overrule that, add --replaces {conflict.current.id}")
        return _CONFLICT
    except ValidationError as error:
        raise FactstreamError(first_problem(error).replace("url", "source", 1)) from None
    except RecordTooLarge as error:
        raise FactstreamError(
            f"the review is kept, but its verdict is too large: {error}"
        ) from None
    _print([outcome.review], arguments)
    report(f"Verdicts published: {len(outcome.verdicts)}.")
    if arguments.label and arguments.all_copies:
        review = (await moderation.current_verdict(arguments.key)).review
        if review is None or review.scope == "message":
            why = "has a review of its own" if review else "does not seem to assert the claim"
            report(f"{arguments.key} itself was left as it is, since it {why}.")
    return 0


async def _submit(
    moderation: Moderation, arguments: argparse.Namespace, seen: str | None
) -> Outcome:
    sentence = None if arguments.sentence is None else arguments.sentence - 1
    if arguments.withdraw:
        review = await _to_withdraw(moderation, arguments, sentence) if arguments.key else None
        if review and not review.ended and review.id != seen:
            raise ReviewConflict(review)
        review_id = review.id if review else arguments.replaces
        return await moderation.withdraw(review_id, arguments.reviewer, arguments.note)
    decision = Decision(
        label=arguments.label,
        reviewer=arguments.reviewer,
        note=arguments.note,
        url=arguments.source,
    )
    if not arguments.all_copies:
        return await moderation.review_message(
            arguments.key, decision, seen=seen, sentence=sentence
        )
    since = arguments.since.timestamp() if arguments.since else 0
    return await moderation.review_claim(
        arguments.key, decision, seen=seen, sentence=sentence, since=since
    )


async def _to_withdraw(
    moderation: Moderation, arguments: argparse.Namespace, sentence: int | None
) -> Review:
    """One that has ended is returned too, so that a withdrawal which failed can be finished."""
    reviews, key = moderation.reviews, arguments.key
    if not arguments.all_copies:
        if own := reviews.last(key):
            return own
        raise ReviewError(f"'{key}' has no review of its own. For its claim's, add --all-copies.")
    subjects = await _claim_subjects(moderation, key, sentence)
    claims = [review for subject in subjects if (review := reviews.last(subject))]
    match [review for review in claims if not review.ended] or claims[-1:]:
        case [review]:
            return review
        case []:
            raise ReviewError(f"no claim of '{key}' has been reviewed.")
    raise ReviewError("several of its claims have been reviewed. Choose one with --sentence.")


async def _claim_subjects(moderation: Moderation, key: str, sentence: int | None) -> list[str]:
    reviews, verdict = moderation.reviews, await moderation.current_verdict(key)
    chosen = [s for place, s in enumerate(verdict.sentences) if sentence in (None, place)]
    found = [reviews.get(s.review_id) for s in chosen if s.review_id]
    if sentence is None:
        found += [review for review in reviews.all() if review.key == key]
    return list(dict.fromkeys(r.subject for r in found if r and r.scope == "claim"))


async def _describe(moderation: Moderation, arguments: argparse.Namespace) -> None:
    verdict = await moderation.current_verdict(arguments.key)
    if not arguments.json:
        show([verdict])
    subjects = [result_key(verdict), *await _claim_subjects(moderation, arguments.key, None)]
    history = [review for subject in subjects for review in moderation.reviews.history(subject)]
    _print(history, arguments)
    if not history:
        report("It has not been reviewed.")


def _print(reviews: list[Review], arguments: argparse.Namespace) -> None:
    for review in reviews:
        if arguments.json:
            _print_json(review.model_dump(mode="json"))
        else:
            stdout.print(review_lines(review), soft_wrap=True)


def _print_json(*values: object) -> None:
    for line in map(orjson.dumps, values):
        if sys.stdout.isatty():
            stdout.print(printable(line.decode()), soft_wrap=True)
        else:
            sys.stdout.buffer.write(line + b"\n")
    sys.stdout.flush()


class _Models:
    """Loads them only once a claim has to be matched, since most reviews need none."""

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        without_evidence = {"index": None, "web_search": None, "web_mode": "snippets"}
        self._settings = settings.model_copy(update={**without_evidence, "correct": False})
        self._stack = stack
        self._loading = asyncio.Lock()
        self._checker: Checker | None = None

    async def find_copies(
        self, verdict: Verdict, claims: Mapping[str, Label]
    ) -> dict[int, tuple[str, float]]:
        return await (await self._loaded()).find_copies(verdict, claims)

    async def stance_on(self, claim: str, verdict: Verdict, place: int) -> Stance:
        return await (await self._loaded()).stance_on(claim, verdict, place)

    async def _loaded(self) -> "Checker":
        async with self._loading:
            if self._checker is None:
                self._checker = await self._stack.enter_async_context(
                    loaded_checker(self._settings)
                )
        return self._checker
