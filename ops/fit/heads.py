"""Fits a head: a product of logistic regressions, of which a claim's best reading counts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from factstream.engines.local.decision import Factor, Head
from factstream.engines.local.readings import Reading
from fit.sets import Case

Floats = NDArray[np.float64]
Signs = Mapping[str, int]
"""A factor's features, each with the sign that its weight must have, or 0 for either."""

_PENALTY = 0.2


def signed(up: str, down: str, either: str = "") -> dict[str, int]:
    return {name: s for s, names in ((1, up), (-1, down), (0, either)) for name in names.split()}


def inference_signs(sign: int, *prefixes: str) -> dict[str, int]:
    """`sign` is that of a contradiction."""
    return {
        f"{prefix}{label}{form}": sign if label == "contradiction" else -sign
        for prefix in prefixes
        for label in ("contradiction", "entailment")
        for form in ("", "_odds")
    }


def frequent_features(readings: Iterable[Reading], more_than: int) -> dict[str, int]:
    """Return, with no fixed sign, the features that enough of the readings have."""
    counts = Counter(name for reading in readings for name in reading.features)
    return {name: 0 for name in sorted(counts) if counts[name] > more_than}


def _generic_signs(signs: Signs) -> Signs:
    """Leave out the scores that only the default models give."""
    own = ("relevance", "similarity", "doubt")
    return {name: s for name, s in signs.items() if not name.startswith(own)}


def fit_cases(
    cases: Sequence[Case],
    factors: Sequence[Signs],
    state_scale: float = 0,
    *,
    generic: bool = False,
) -> Head:
    """Each case has one `reading`, a `label`, and perhaps a `weight`."""
    return fit_head(
        [[case["reading"]] for case in cases],
        [case["label"] for case in cases],
        [case.get("weight", 1) for case in cases],
        factors,
        state_scale,
        generic=generic,
    )


def fit_head(
    claims: Sequence[Sequence[Reading]],
    labels: Sequence[bool],
    weights: Sequence[float],
    factors: Sequence[Signs],
    state_scale: float = 0,
    *,
    generic: bool = False,
) -> Head:
    """Each claim needs a reading. `state_scale` lets each factor read the state too.

    A `generic` head uses only what any models give.
    """
    if generic:
        factors, state_scale = list(map(_generic_signs, factors)), 0
    readings = [reading for own in claims for reading in own]
    starts = np.cumsum([0, *map(len, claims)])[:-1]
    owners = np.repeat(np.arange(len(claims)), list(map(len, claims)))
    states = np.array([r.state if state_scale else [] for r in readings], float)
    mean, scale = states.mean(0), state_scale / (states.std(0) + 1e-3)
    inputs = [
        np.hstack(
            [
                [[1, *(r.features.get(n, 0) for n in names)] for r in readings],
                (states - mean) * scale,
            ]
        )
        for names in factors
    ]
    signs_by_factor = [[None, *names.values(), *[0] * len(mean)] for names in factors]

    signs = [sign for own in signs_by_factor for sign in own]
    penalties = _PENALTY * np.array([sign is not None for sign in signs])
    cuts = np.cumsum(list(map(len, signs_by_factor)))[:-1]
    truth, importance = np.array(labels), np.array(weights)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        parts = [expit(x @ w) for x, w in zip(inputs, np.split(parameters, cuts), strict=True)]
        product = np.prod(parts, axis=0)
        best = np.lexsort((-product, owners))[starts]
        p = product[best].clip(1e-9, 1 - 1e-9)
        slope = importance * np.where(truth, -1, p / (1 - p))
        gradient = [(slope * (1 - q[best])) @ x[best] for q, x in zip(parts, inputs, strict=True)]
        total = penalties @ parameters**2 - importance @ np.log(np.where(truth, p, 1 - p))
        return total, np.concatenate(gradient) + 2 * penalties * parameters

    bounds = [(0 if sign == 1 else None, 0 if sign == -1 else None) for sign in signs]
    start = np.array([0.3 * (sign or 0) for sign in signs])
    fitted = np.split(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x, cuts)

    def factor(names: Signs, parameters: Floats) -> Factor:
        named = dict(zip(names, parameters[1:].round(3).tolist(), strict=False))
        state = (parameters[1 + len(names) :] * scale).round(5)
        bias = parameters[0] - state @ mean
        weights = {name: weight for name, weight in named.items() if weight}
        return Factor(bias=round(bias, 3), weights=weights, state=state.tolist())

    return Head([factor(*pair) for pair in zip(factors, fitted, strict=True)])
