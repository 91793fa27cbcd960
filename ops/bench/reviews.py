"""Which posts a claim review reaches, with no index."""

from collections import defaultdict
from pathlib import Path

from bench.report import Row
from factstream.checker.checker import Checker
from factstream_schemas import Label

_ROWS = {
    (Label.REFUTED, "+"): "Rewordings that take a claim's `refuted`",
    (Label.REFUTED, "-"): "Denials, mockery and questions that take it",
    (Label.REFUTED, "~"): "Other claims in similar words that take it",
    (Label.SUPPORTED, "+"): "Rewordings that take a claim's `supported`",
    (Label.SUPPORTED, ">"): "Sentences that say more, and take it",
}


async def measure(data: Path) -> list[Row]:
    claims: list[str] = []
    posts = defaultdict(list)
    for line in Path(__file__).with_name("reviewed_claims.txt").read_text().splitlines():
        if line[0] == "*":
            claims.append(line[2:])
        elif line[0] != "#":
            posts[line[0]].append(line[2:])
    rows = []
    async with Checker(correct=False) as checker:
        for (label, kind), work in _ROWS.items():
            reviewed = dict.fromkeys(claims, label)
            found = [
                await checker.find_copies(await checker.verify(t), reviewed) for t in posts[kind]
            ]
            taken = sum(map(bool, found))
            rows.append(Row(work, f"{taken} of {len(found)}", 100 * taken / len(found), "%"))
    return rows
