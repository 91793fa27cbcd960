"""Checks a shop's answers against its own price list, with a verifier that compares prices."""

import asyncio
import re

from factstream import Checker, Evidence, EvidenceStore, Finding, Hit
from factstream_schemas import Label

PRICE = re.compile(r"£\d+")


class PriceList(Evidence, EvidenceStore):
    version = "spring"  # Results are cached until it changes.

    def __init__(self, prices):
        self.prices = prices

    async def evidence_for(self, message, source):
        return self

    async def search(self, query, k):
        named = [item for item in self.prices if item in query.lower()][:k]
        return [Hit(item, item, f"The {item} costs £{self.prices[item]}.") for item in named]


class PriceVerifier:
    async def verify(self, inquiries):
        return [self.compare(inquiry.statement, inquiry.hits) for inquiry in inquiries]

    def compare(self, statement, hits):
        claimed = PRICE.findall(statement)
        if len(hits) != 1 or len(claimed) != 1:
            return Finding(Label.NOT_ENOUGH_INFO, "no_evidence")
        [hit] = hits
        label = Label.SUPPORTED if claimed == PRICE.findall(hit.text) else Label.REFUTED
        return Finding(label, citations=(hit.cite(hit.text),))


async def main():
    prices = PriceList({"day ticket": 12, "season ticket": 240})
    async with Checker(evidence=prices, verifier=PriceVerifier(), correct=False) as checker:
        verdict = await checker.verify("The day ticket costs £12. The season ticket costs £90.")
    for sentence in verdict.sentences:
        print(sentence.label, sentence.evidence[0].quote)


if __name__ == "__main__":
    asyncio.run(main())
