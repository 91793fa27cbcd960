"""A sentence's finding, from its own and those of its parts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from factstream.language.en.paraphrase import covers
from factstream.verify.faults import lacking
from factstream.verify.steps import Finding
from factstream_schemas import Label


def combined(claim: str, whole: Finding, parts: Mapping[str, Finding]) -> Finding:
    if not parts or whole.label is Label.UNCHECKED:
        return whole
    together = _conjunction([_with_faults(*part) for part in parts.items()])
    is_borne_out = together.label is Label.SUPPORTED and covers(list(parts), claim)
    if whole.label is Label.REFUTED:
        if together.label is Label.REFUTED:
            return replace(whole, faults=together.faults)
        return doubted(whole) if is_borne_out else whole
    if together.label is Label.SUPPORTED:
        if not is_borne_out:
            return whole
        # A word that seemed doubtful in the long sentence was read again in its own part.
        return together if whole.is_open else replace(whole, faults=together.faults)
    return together


def doubted(refutation: Finding) -> Finding:
    reason = "weak_contradiction"
    return replace(refutation, label=Label.NOT_ENOUGH_INFO, reason=reason, confidence=None)


def _with_faults(statement: str, finding: Finding) -> Finding:
    if finding.label is Label.SUPPORTED:
        return finding
    return replace(finding, faults=finding.faults or lacking(statement, finding))


def _conjunction(findings: Sequence[Finding]) -> Finding:
    """One refuted part refutes the sentence; support needs every part."""
    label = min((finding.label for finding in findings), key=list(Label).index)
    deciding = [finding for finding in findings if finding.label is label]
    citations = {c.model_dump_json(): c for finding in deciding for c in finding.citations}
    known = [finding.confidence for finding in deciding if finding.confidence is not None]
    combine = max if label is Label.REFUTED else math.prod
    confidence = round(combine(known), 3) if known else None
    # A reason such as a conflict says more than that the evidence is silent.
    reason = max(
        deciding, key=lambda finding: (not finding.is_open, bool(finding.citations))
    ).reason
    support = min(finding.chance_of_support for finding in findings)
    faults = tuple(fault for finding in deciding for fault in finding.faults)
    return Finding(label, reason, confidence, tuple(citations.values()), support, faults)
