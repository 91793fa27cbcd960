"""Tells a real change from another id, another confidence or one more source for the same."""

from collections.abc import Callable

from factstream.checker.changes import citations_of
from factstream.moderation.posts import Post
from factstream_schemas import Citation, Correction, Label, Verdict

# Either says that the evidence is silent.
_OPEN = ("no_evidence", "inconclusive_evidence")


def differ(old: Post, new: Post, holds: Callable[[Citation], bool]) -> bool:
    """`holds` tells whether the index still has a quote."""
    if old.verdict.trimmed:
        is_same = old.verdict.counts == new.verdict.counts
    else:
        is_same = _findings(old.verdict) == _findings(new.verdict)
    # With none before, correcting was off or is still under way.
    if old.correction and new.correction and _fix(old.correction) != _fix(new.correction):
        return True
    cited = citations_of(*new)
    dropped = (c for c in citations_of(*old) if c.origin == "index" and c not in cited)
    return not (is_same and all(map(holds, dropped)))


def is_less_checked(old: Verdict, new: Verdict) -> bool:
    """A failure of a model or a search never takes the place of a finding."""
    return new.counts.get(Label.UNCHECKED, 0) > old.counts.get(Label.UNCHECKED, 0)


def _findings(verdict: Verdict) -> object:
    return (
        [(s.start, s.end, s.label, s.reason in _OPEN or s.reason) for s in verdict.sentences],
        {match.id: match.model_dump(exclude={"score"}) for match in verdict.fact_checks},
    )


def _fix(correction: Correction) -> object:
    return correction.corrected_text, correction.partial_text, correction.note
