"""Times sentence finding and screening on hostile texts, at a quarter of the limit and at it.

Linear growth is a ratio near 4. Run it as `.venv/bin/python ops/text_scaling.py`.
"""

import time
import tracemalloc
from collections.abc import Callable
from math import isqrt

from factstream.language.markup import find_sentences
from factstream.verify.screening import screen
from factstream_producers.limits import MAX_TEXT_CHARACTERS


def _repeated(unit: str) -> Callable[[int], str]:
    return lambda size: unit * (size // len(unit))


_TEXTS: dict[str, Callable[[int], str]] = {
    "ordinary sentences": _repeated("Bob Smith met Ann Lee in Paris. He left in 1990. "),
    "one sentence": _repeated("Paris is big and "),
    "tiny sentences": _repeated("Hi. "),
    "brackets": _repeated("["),
    "image openers": _repeated("!["),
    "asterisks": _repeated("*a_"),
    "quotation marks": _repeated("'"),
    "runs of backticks": lambda size: "".join("`" * n + "a" for n in range(isqrt(2 * size))),
    "nested lists": lambda size: "".join("  " * n + "- a\n" for n in range(isqrt(size) - 2)),
    "nested quotes": _repeated("> "),
    "short rows in a wide table": lambda size: (
        "|a" * (size // 8) + "|\n" + "|-" * (size // 8) + "|\n" + "|b\n" * (size // 6 - 2)
    ),
}


def _seconds(text: str) -> float:
    started = time.process_time()
    screen(find_sentences(text), prompt=text)
    return time.process_time() - started


def _megabytes(text: str) -> float:
    tracemalloc.start()
    _seconds(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    _seconds("This loads the tagger.")
    print(f"{'':28}{'CPU seconds':>16}{'peak MB':>16}")
    for name, make in _TEXTS.items():
        small, large = make(MAX_TEXT_CHARACTERS // 4), make(MAX_TEXT_CHARACTERS)
        times = f"{_seconds(small):8.2f}{_seconds(large):8.2f}"
        print(f"{name:28}{times}{_megabytes(small):8.1f}{_megabytes(large):8.1f}", flush=True)
