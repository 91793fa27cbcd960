import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.en.quantities import find_quantities, has_other_value, value_gap


@pytest.mark.parametrize(
    ("stated", "claimed"),
    [
        ("68 million people", "68,000,000 people"),
        ("67,750,000 people", "68 million people"),
        ("330 metres", "more than 300 metres"),
        ("330 metres", "about 1,080 feet"),
        ("$5 million", "$5m"),
        ("12 percent", "12%"),
        ("three moons", "3 moons"),
        ("20 July 1969", "July 20, 1969"),
        ("1969-07-20", "20th of July, 1969"),
    ],
)
def test_an_agreeing_value_is_no_other_value(stated, claimed):
    assert not has_other_value(f"It is {stated}.", f"It is {claimed}.")


@pytest.mark.parametrize(
    ("stated", "claimed"),
    [
        ("634 metres", "643 metres"),
        ("330 metres", "more than 400 metres"),
        ("330 metres", "330 feet"),
        ("68 million people", "68 billion people"),
        ("-5 degrees", "5 degrees"),
        ("4 mg", "4 g"),
        ("from 1889", "from 1890"),
        ("20 July 1969", "July 24, 1969"),
    ],
)
def test_another_value_is_noticed(stated, claimed):
    assert has_other_value(f"It is {stated}.", f"It is {claimed}.")


@given(
    st.text()
    | st.lists(st.sampled_from([*"0179,.-$% ", "million", "May ", "ſix", "FİVE", "km"])).map(
        "".join
    )
)
def test_quantities_lie_in_order_inside_the_text(text):
    position = 0
    for quantity in find_quantities(text):
        assert position <= quantity.span.start < quantity.span.end <= len(text)
        assert quantity.low <= quantity.value <= quantity.high
        position = quantity.span.end


@pytest.mark.parametrize(
    ("stated", "claimed", "gap"),
    [
        ("Do not exceed 500 mg.", "Never take more than 2 g.", 0.75),
        ("Take 200 mg, and 600 mg at most.", "Do not take over 600 mg.", 0),
        ("It is 330 m tall and opened in 1889.", "It is over 297 m tall since 1900.", 0.1),
        ("It is -5 °C.", "It is 5 °C.", 1),
        ("It is 330 m tall.", "It is about 1,083 feet tall.", 0),
        ("It costs $0.", "It costs $0.", 0),
        ("It weighs 2 kg.", "It lasts 9 hours.", 0),
    ],
)
def test_the_gap_is_to_the_nearest_amount_of_the_same_kind(stated, claimed, gap):
    assert value_gap(stated, claimed) == pytest.approx(gap)
