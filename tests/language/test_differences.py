from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.en.differences import conflict, differences, read_wording

# Each claim on a line plainly differs from the others.
APART = """
It fell in 1925. | It fell in 1952. | It fell. | It fell in May 1925. | It fell in June 1925.
He has two sons. | He has three sons. | He has twenty-two sons. | He has no sons. | He has sons.
It was 5 degrees. | It was -5 degrees. | It was 5.5 degrees. | It was 55 degrees.
It takes 5 mg. | It takes 5 kg. | It takes 5%. | It takes $5. | It takes €5. | It takes $5m. | It takes $5bn.
It has two hundred five. | It has five hundred two. | It has two hundred thousand. | It has two thousand. | It has a million.
It costs $9 a day. | It costs $9 a week. | It costs $9 monthly.
Fees doubled. | Fees tripled. | Fees halved. | Fees rose.
She came first. | She came second. | She came 3rd. | She came fourth.
It was on 3 May 2020. | It was on 5 March 2020. | It was on 3 May 2021.
It rose from 3 to 7. | It rose from 7 to 3.
Henry VII died. | Henry VIII died.
Marie Curie won. | Pierre Curie won. | Irène Curie won.
War began in Sudan. | War began in South Sudan. | War began in Niger. | War began in Nigeria. | War began.
Iran attacked Iraq. | Iraq attacked Iran. | Iran didnt attack Iraq. | iran attacked oman
Vaccines cause autism. | Vaccines never cause autism. | Autism causes vaccines.
"""  # noqa: E501
# The model is left to judge these.
OPEN = """
The storm killed 2,000,000 people. | The storm killed 2 million. | Two million people were killed by the storm.
It cost $1.5bn. | It cost 1.5 billion dollars. | It cost $1,500,000,000.
We use 10% of it. | We use ten percent of it. | We use 10 per cent of it.
The U.S. has fifty-two states. | The United States has 52 states. | USA has fifty two states
Apollo 11 landed on July 20, 1972. | On 20 July 1972, Apollo 11 landed.
It is 1 km long. | It is 1,000 metres long.
Einstein was born in Vienna. | Albert Einstein was born in Vienna. | EINSTEIN WAS BORN IN VIENNA
Crime in Leeds has tripled since 2020. | Since 2020, crime has tripled in Leeds.
Curie found radium. | Radium was found by Curie.
Prices in France rose. | French prices rose.
Sharks don't sleep. | Sharks never sleep. | sharks dont sleep
"""  # noqa: E501


def pairs(lines):
    return [
        pair for line in lines.strip().splitlines() for pair in combinations(line.split(" | "), 2)
    ]


@pytest.mark.parametrize(
    ("lines", "expected"), [(APART, True), (OPEN, False)], ids=["apart", "open"]
)
def test_a_number_name_negation_or_role_sets_claims_apart(lines, expected):
    assert [pair for pair in pairs(lines) if conflict(*map(read_wording, pair)) != expected] == []


WORDS = (
    "Ann Bo South Sudan U.S. French beat by from to not 1925 two hundred million $ 5 m İ ı ſix ٣ -"
)
TEXTS = st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split())).map(" ".join))


@given(TEXTS, TEXTS)
def test_any_text_is_read_and_agrees_with_itself(one, other):
    one, other = read_wording(one), read_wording(other)
    assert not conflict(one, one)
    assert conflict(one, other) == conflict(other, one)
    assert all(0 <= value <= 1 for value in differences(one, other).values())
