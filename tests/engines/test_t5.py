import pytest
import torch

from factstream.correct.steps import MaskedClaim
from factstream.engines.local.t5 import T5
from factstream.language.spans import Span


def test_answers_decoded_as_a_tree_are_as_likely_as_each_on_its_own(checker):
    model: T5 = checker._resources.engine.correct_steps().filler._model
    prompt = "The ferry leaves from Dover.\n\nWhere does it leave from?"
    answers = model.ids(["It leaves from Dover.", "It leaves from Hull.", "It is late.", "Dover"])
    for ids, found in zip(answers, model.likelihoods(prompt, answers), strict=True):
        labels = torch.tensor([ids], device=model._device)
        with torch.inference_mode():
            logits = model._model(**model._inputs([prompt]), labels=labels).logits[0].float()
        expected = logits.log_softmax(-1)[range(len(ids)), ids].tolist()
        assert found == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize(
    ("claim", "masks", "passage"),
    [
        ("Dover is big.", (), "Dover is small."),
        ("Dover", (Span(0, 5),), "…"),
        ("北京 is not 🙂 </s>", (Span(0, 2), Span(6, 9)), "東京 is <pad> \u200b"),
    ],
)
async def test_the_infiller_never_offers_the_claim_itself_however_odd(
    checker, claim, masks, passage
):
    filler = checker._resources.engine.correct_steps().filler
    candidates = await filler.fill(MaskedClaim(claim, masks, (passage,)))
    assert claim not in [candidate.text for candidate in candidates]
