import sys
from types import SimpleNamespace

import pytest

from factstream.language.markup import find_sentences
from factstream.language.sentences import load_sat_splitter
from factstream.runtime.errors import FactstreamError


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "wtpsplit", None)
    with pytest.raises(FactstreamError, match="'sat' extra"):
        load_sat_splitter("sat-12l-sm")


def test_its_segments_become_exact_spans(monkeypatch):
    model = SimpleNamespace(split=lambda text, **_: [text[:16], text[16:]])
    monkeypatch.setitem(sys.modules, "wtpsplit", SimpleNamespace(SaT=lambda name: model))
    text = "- rome is **big** oslo is not"
    sentences = find_sentences(text, load_sat_splitter("sat-12l-sm"))
    assert [sentence.span.of(text) for sentence in sentences] == ["rome is **big**", "oslo is not"]
