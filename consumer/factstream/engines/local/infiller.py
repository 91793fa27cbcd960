"""Fills masks: the evidence's phrases and a T5 model's words, ranked by fitted weights."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path

import orjson
import torch

from factstream.correct.steps import Candidate, MaskedClaim
from factstream.engines.local.scheduler import Scheduler
from factstream.engines.local.t5 import T5, Ids
from factstream.language.en import fills
from factstream.language.en.fills import Fill
from factstream.language.en.phrases import Phrase, phrase_at
from factstream.language.en.words import is_english_word, stem, stems

Features = dict[str, float]
Described = tuple[Fill, Features]
Ranked = tuple[float, Described]

WEIGHTS = Path(__file__).with_name("infiller.json")

_SHORTLIST, _CHECKED, _KEPT, _PAIRS_KEPT = 12, 6, 4, 2
_WORDS_TO_A_MASK = 3
_TOKENS_AFTER_FILL, _TOKENS_TO_FOLLOW = 4, 2
_NO_PROMPT = "Write a sentence."
# In nats, against the claim, which is often sloppy itself.
_MAX_FLUENCY_LOSS = 3.2
# Below this, a phrase of the evidence mostly makes a true sentence that nobody would write.
_MIN_SCORE_OF_PHRASES = -2.0
_LEAST_LIKELIHOOD = -20.0
_AT_FAULT_BONUS = 1.0


class T5Infiller:
    reads_together = False

    def __init__(self, model: T5, scheduler: Scheduler) -> None:
        self._model = model
        self._scheduler = scheduler
        self.weights: dict[str, Features] = orjson.loads(WEIGHTS.read_bytes())

    async def fill(self, masked: MaskedClaim) -> list[Candidate]:
        [candidates] = await self._scheduler.run_once("infill", self._fill_each, [masked], 1)
        return candidates

    def _fill_each(self, claims: list[MaskedClaim]) -> list[list[Candidate]]:
        return list(map(self._fill, claims))

    def _fill(self, masked: MaskedClaim) -> list[Candidate]:
        read = self.read(masked, self.shortlist(masked, self.propose(masked)))
        ranked = self._fluent(masked.claim, self._ranked(masked, read, "final"))
        singles = [
            Candidate(fill.text, score, is_last_resort=fill.origin == "negated")
            for place, (score, (fill, _)) in enumerate(ranked)
            if place < _KEPT or fill.origin == "negated"
        ]
        return singles + list(islice(_pairs(ranked), _PAIRS_KEPT))

    def propose(self, masked: MaskedClaim) -> list[Described]:
        """Describe every fill. One pass over the claim says how each could begin."""
        claim, evidence = masked.claim, " ".join(masked.passages)
        masks = [phrase_at(claim, mask) for mask in masked.masks]
        if not masks:
            return []
        found = [
            fill
            for fill in fills.from_polarity(claim, evidence)
            if any(fill.mask.span.overlaps(mask) for mask in masked.masks)
            or fill.origin == "negated"
        ]
        for mask in masks:
            found += fills.from_evidence(claim, mask, evidence)
            found += [fills.filled(claim, mask, "", "deletion")] * bool(mask.span.start)
        found += self._opposites(claim, masks, stems(evidence))
        starts = [claim[: mask.span.start] for mask in masks] + [fill.before for fill in found]
        prefixes = self._ids([start.rstrip() for start in starts])
        rows = self._model.next_tokens(_prompt(masked), list(prefixes.values()))
        after = dict(zip(prefixes, rows, strict=True))
        for mask in filter(_is_ordinary_word, masks):
            words = self._words(after[claim[: mask.span.start].rstrip()], mask)
            likely = [fills.from_word(claim, mask, word, "likely") for word in words]
            found += [fill for fill in likely if fill.before.rstrip() in after]

        found = [fill for fill in found if fill.text != claim and (fill.words or fill.after)]
        ids = self._ids([t for fill in found for t in (fill.mask.text, fill.words or fill.after)])
        found = [fill for fill in found if ids[fill.mask.text] and ids[fill.words or fill.after]]
        ids = {text: tokens for text, tokens in ids.items() if tokens}
        if not found:
            return []
        vectors = dict(zip(ids, self._model.vectors(list(ids.values())).numpy(), strict=True))
        suitability = fills.Suitability(claim, evidence)

        def features(fill: Fill) -> Features:
            words = fill.words or fill.after
            # A lone space is the first token of many words, and so says nothing of this one.
            first = after[fill.before.rstrip()].numpy()[ids[words][0]]
            is_told = ids[words][0] != self._space and not fill.before.endswith(("-", "$"))
            return suitability(fill) | {
                "first_token": max(float(first), _LEAST_LIKELIHOOD) / 10 * is_told,
                "first_token_untold": not is_told,
                "similarity": float(vectors[fill.mask.text] @ vectors[words]) * bool(fill.words),
            }

        return [(fill, features(fill)) for fill in found]

    def shortlist(self, masked: MaskedClaim, proposed: Sequence[Described]) -> list[Described]:
        return [item for _, item in self._ranked(masked, proposed, "shortlist")[:_SHORTLIST]]

    def read(self, masked: MaskedClaim, shortlist: Sequence[Described]) -> list[Described]:
        """Add how likely the model finds each fill, and the words after it."""
        end = (self._model.tokenizer.eos_token_id,)
        texts = [masked.claim, *(fill.text for fill, _ in shortlist)]
        claim, *candidates = (ids + end for ids in self._model.ids(texts))
        changes = [_changed(claim, ids) for ids in candidates]
        answers = [
            ids[: stop + _TOKENS_AFTER_FILL]
            for ids, (_, stop) in zip(candidates, changes, strict=True)
        ]
        claimed, *likelihoods = self._model.likelihoods(_prompt(masked), [claim, *answers])
        read = []
        for (fill, features), ids, (start, stop), own in zip(
            shortlist, candidates, changes, likelihoods, strict=True
        ):
            more = {
                "fill": sum(own[start:stop]),
                "fill_and_after": sum(own[start:]),
                "after": sum(own[stop:]),
                "masked": sum(claimed[start : stop + len(claim) - len(ids)]),
            }
            floored = {
                name: max(value, 1.5 * _LEAST_LIKELIHOOD) / 10 for name, value in more.items()
            }
            read.append((fill, features | floored))
        return read

    def _fluent(self, claim: str, ranked: list[Ranked]) -> list[Ranked]:
        """Drop the fills that break the sentence. A model that saw the claim would just copy on."""
        end = (self._model.tokenizer.eos_token_id,)
        doubted = [fill.text for _, (fill, _) in ranked[:_CHECKED] if not fill.is_safe]
        old, *new = (ids + end for ids in self._model.ids([claim, *doubted]))
        stops = [_changed(old, ids)[1] for ids in new]
        answers = [ids[: stop + _TOKENS_TO_FOLLOW] for ids, stop in zip(new, stops, strict=True)]
        losses = {}
        if doubted:
            before, *after = self._model.likelihoods(_NO_PROMPT, [old, *answers])
            for text, ids, stop, own in zip(doubted, new, stops, after, strict=True):
                was = before[stop + len(old) - len(ids) :][:_TOKENS_TO_FOLLOW]
                losses[text] = sum(was) - sum(own[stop:])
        return [
            (score, (fill, features))
            for score, (fill, features) in ranked
            if fill.is_safe or losses.get(fill.text, math.inf) <= _MAX_FLUENCY_LOSS
            if fill.is_safe or fill.source is None or score >= _MIN_SCORE_OF_PHRASES
        ]

    def _ranked(
        self, masked: MaskedClaim, described: Sequence[Described], stage: str
    ) -> list[Ranked]:
        """Best first, and each text once."""
        weights = self.weights[stage]

        def score(fill: Fill, features: Features) -> float:
            is_at_fault = any(map(fill.mask.span.overlaps, masked.at_fault))
            fitted = sum(weights.get(name, 0) * value for name, value in features.items())
            return weights.get("bias", 0) + fitted + _AT_FAULT_BONUS * is_at_fault

        best: dict[str, Ranked] = {}
        for scored in sorted(((score(*item), item) for item in described), key=lambda s: -s[0]):
            best.setdefault(scored[1][0].text, scored)
        return list(best.values())

    def _opposites(self, claim: str, masks: Sequence[Phrase], known: set[str]) -> list[Fill]:
        words = [mask for mask in masks if _is_ordinary_word(mask) and stem(mask.text) not in known]
        if not words:
            return []
        rows = self._model.first_tokens([f'What is the opposite of "{m.text}"?' for m in words])
        return [
            fills.from_word(claim, mask, word, "opposite")
            for mask, row in zip(words, rows, strict=True)
            for word in self._words(row, mask)[:1]
        ]

    def _words(self, likelihoods: torch.Tensor, mask: Phrase) -> list[str]:
        """Return the likeliest whole words, other than the masked one."""
        ids, words = self._vocabulary
        best = [words[n] for n in likelihoods[ids].topk(3 * _WORDS_TO_A_MASK).indices]
        return [word for word in best if stem(word) != stem(mask.text)][:_WORDS_TO_A_MASK]

    def _ids(self, texts: Sequence[str]) -> dict[str, Ids]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, self._model.ids(distinct), strict=True)) if distinct else {}

    @cached_property
    def _vocabulary(self) -> tuple[torch.Tensor, list[str]]:
        words = {
            token: piece[1:]
            for piece, token in sorted(self._model.tokenizer.get_vocab().items())
            if piece[0] == "▁" and piece[1:].isalpha() and piece.islower()
            if is_english_word(piece[1:])
        }
        return torch.tensor(list(words)), list(words.values())

    @cached_property
    def _space(self) -> int:
        return int(self._model.tokenizer.get_vocab()["▁"])


def _prompt(masked: MaskedClaim) -> str:
    evidence = " ".join(masked.passages)
    return f"{evidence}\n\nCorrect this sentence so that it agrees with the text: {masked.claim}"


def _is_ordinary_word(mask: Phrase) -> bool:
    """Names and numbers must come from the evidence."""
    return mask.text.isalpha() and mask.text.islower() and not mask.is_value


def _changed(old: Ids, new: Ids) -> tuple[int, int]:
    """Return where the new tokens start and stop."""
    start = _in_common(old, new)
    return start, len(new) - _in_common(old[start:][::-1], new[start:][::-1])


def _in_common(old: Ids, new: Ids) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))


def _pairs(ranked: Sequence[Ranked]) -> Iterator[Candidate]:
    """With two errors no single fix is entailed, so join the fills of masks that lie apart."""
    singles = [
        (score, fill)
        for score, (fill, features) in ranked
        if (
            fill.is_safe or score > 0
            if fill.source
            else fill.origin == "opposite" and features["word_is_known"]
        )
        and (features["takes_lacking"] or fill.mask.kind == "number")
    ]
    for pair in sorted(combinations(singles, 2), key=lambda pair: -pair[0][0] - pair[1][0]):
        first, second = sorted((fill for _, fill in pair), key=lambda fill: fill.mask.span)
        between = second.before[first.mask.span.end :]
        has_value = first.mask.is_value or second.mask.is_value
        if between and has_value and not stems(first.words) & stems(second.words):
            text = first.before + first.words + between + second.words + second.after
            yield Candidate(text, (pair[0][0] + pair[1][0]) / 2, is_last_resort=True)
