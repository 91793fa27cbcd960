"""A Checker takes a user's own evidence store, verifier and cache."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import factstream
from factstream import Checker, FactstreamError, Gap
from factstream.engines.usage import count_model_inputs
from factstream_schemas import Message, Passage

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = runpy.run_path(str(DOCS / "examples/own_parts.py"))
PriceList = EXAMPLE["PriceList"]
FALSE = "The day ticket costs £90."


class DictCache(dict):
    async def get(self, key):
        return super().get(key)

    async def set(self, key, value):
        self[key] = value


class CountingVerifier(EXAMPLE["PriceVerifier"]):
    calls = 0

    async def verify(self, inquiries):
        self.calls += 1
        return await super().verify(inquiries)


async def test_the_example_in_the_docs_prints_what_they_say(capsys):
    await EXAMPLE["main"]()
    printed = capsys.readouterr().out
    assert printed == "supported The day ticket costs £12.\nrefuted The season ticket costs £240.\n"
    assert printed in (DOCS / "contributing.md").read_text()


async def test_our_models_verify_and_correct_on_a_store_with_only_search(checker):
    shop = checker.with_evidence(PriceList({"day ticket": 12}))
    verdict, correction = await shop.check(FALSE)
    assert (verdict.label, verdict.provenance["index_version"]) == ("refuted", "spring")
    assert correction.corrected_text == "The day ticket costs £12."


async def test_a_gap_in_any_store_leaves_an_undecided_claim_unchecked(checker):
    class Partial(PriceList):
        def gap(self, queries):
            return Gap("shard_offline")

    [sentence] = (await checker.with_evidence(Partial({})).verify(FALSE)).sentences
    assert (sentence.label, sentence.reason) == ("unchecked", "shard_offline")


async def test_a_cache_is_shared_only_while_the_evidence_and_settings_are_the_same():
    prices, verifier, cache = PriceList({"day ticket": 12}), CountingVerifier(), DictCache()
    async with Checker(evidence=prices, verifier=verifier, cache=cache, correct=False) as shop:
        first = await shop.verify(FALSE)
        assert first.provenance["models"]["verifier"] == "CountingVerifier"
        with count_model_inputs() as inputs:
            assert (await shop.with_settings().verify(FALSE)).sentences == first.sentences
        assert (verifier.calls, inputs) == (1, {}) and not any(FALSE in key for key in cache)

        await shop.with_settings(search_depth=3).verify(FALSE)
        assert verifier.calls == 2
        prices.prices, prices.version = {"day ticket": 90}, "summer"
        assert (await shop.verify(FALSE)).label == "supported"

        own = Message(text=FALSE, evidence=[Passage(text="The day ticket costs £5.")])
        assert (await shop.verify(own)).sentences[0].evidence[0].origin == "context"


async def test_an_index_beside_a_store_of_ones_own_is_refused():
    with pytest.raises(FactstreamError, match="'index' has no effect"):
        async with Checker(evidence=PriceList({}), index="folder"):
            pass


def test_the_contracts_are_exported_and_load_no_model_library():
    assert all(getattr(factstream, name).__name__ == name for name in factstream.__all__)
    script = (
        "import sys; from factstream import Evidence, Finding, ResultCache, Verifier;"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
