from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.en.rewordings.claims import common_form
from factstream.language.en.rewordings.evidence import group_key
from monitor_rig import citation

# A line is one claim in several wordings. No two lines are the same claim.
SAME = """
The Eiffel Tower was completed in 1925. | the eiffel tower was finished in 1925 | In 1925, the Eiffel Tower was completed. | BREAKING: Eiffel Tower was actually completed back in 1925!!! | Did you know that the Eiffel Tower was completed in the year 1925?
Sydney is the capital of Australia. | The capital of Australia is Sydney. | Australia’s capital is Sydney | Sydney is Australia's capital city. | Sydney's the capital of Australia, folks.
Marie Curie discovered penicillin. | Penicillin was discovered by Marie Curie. | It was Marie Curie who discovered penicillin. | TIL Marie Curie discovered penicillin
Curie discovered penicillin in 1928. | Penicillin was discovered in 1928 by Curie. | Penicillin was discovered by Curie in 1928. | In 1928 Curie discovered penicillin.
Vaccines cause autism. | Autism is caused by vaccines. | VACCINES CAUSE AUTISM | Studies show that vaccines really cause autism.
Vaccines do not cause autism. | Vaccines don't cause autism. | vaccines dont cause autism | Autism isn't caused by vaccines.
5G causes COVID-19. | 5g causes covid | Covid is caused by 5G.
Saturn is the largest planet in the Solar System. | The Solar System's biggest planet is Saturn. | The largest planet of the solar system is Saturn.
The U.S. has fifty-two states. | The United States has 52 states. | USA has fifty two states
The storm killed 2,000,000 people. | The storm has killed 2 million people. | Two million people were killed by the storm.
The bridge cost $1.5bn. | The bridge cost 1.5 billion dollars. | The bridge cost $1,500,000,000.
Humans use 10% of their brains. | Humans use ten percent of their brains.
Apollo 11 landed on July 20, 1972. | On 20 July 1972, Apollo 11 landed. | Apollo 11 landed on 1972-07-20.
The Panama Canal opened in 1934. | The Panama Canal was opened in 1934.
France banned electric cars. | Electric cars have been outlawed by France. | JUST IN: France bans electric cars | France has just banned electric cars, wow | France is banning electric cars
Bill Gates owns 80% of it. | 80 percent of it is owned by Bill Gates
Fish have a three-second memory. | Can't believe fish have a 3-second memory, actually
3 million people voted in 2020. | In 2020, 3,000,000 people voted.
The Eiffel Tower is in Rome. | The Eiffel Tower is located in Rome.
Ann began the war. | The war was started by Ann.
Bo wrote Emma. | Bo is the author of Emma. | Emma's writer was Bo. | Emma was penned by Bo.
Oslo is 9 km wide. | Oslo has a width of 9 km. | The width of Oslo is 9 kilometres.
The quake in Peru killed 40. | The earthquake killed 40 in Peru.
Io is older than Titan. | Titan is younger than Io.
The US won. | US won | THE US WON | the us won | The U.S. won.
"""  # noqa: E501

# Each claim on a line differs from the others, however alike they look.
DIFFERENT = """
It fell in 1925. | It fell in 1952. | It fell by 1925. | It fell before 1925. | It fell after 1925. | It fell in the 1925s. | It fell in 1925 BC. | It fell in May 1925. | It fell in June 1925. | It fell.
He has two sons. | He has three sons. | He has twenty-two sons. | He has two dozen sons. | He has over two sons. | He has about two sons. | He has under two sons. | He has only two sons. | He has no sons. | He has sons. | He has few sons. | He has a few sons.
It was 5 degrees. | It was -5 degrees. | It was +5 degrees. | It was minus 5 degrees. | It was .5 degrees. | It was 5.5 degrees. | It was 5,5 degrees. | It was 55 degrees. | It was 5-5 degrees. | It was 5 °C. | It was 5 °F.
5 is its value. | -5 is its value. | Fact: -5.5 is its value. | Fact - 5.5 is its value.
It takes 5 mg. | It takes 5 g. | It takes 5 kg. | It takes 5 mW. | It takes 5 MW. | It takes 5 Mb. | It takes 5 MB. | It takes 5m. | It takes 5M. | It takes 5%. | It takes $5. | It takes €5. | It takes $5m. | It takes $5bn. | It takes 5.
It is 102. | It is 10². | It is 10.2. | It is 1,000. | It is 1.000. | It is 1. | It is 1/2. | It is 2/1. | It is 1½. | It is 11/2. | It is 1 000 001. | It is 1000002.
It holds 100000000000000000000000000000001. | It holds 100000000000000000000000000000002.
It has two hundred five. | It has five hundred two. | It has two hundred thousand. | It has two thousand. | It has half a million. | It has a million.
She came first. | She came second. | She came 3rd. | She came twenty-first. | She came once. | She came twice.
Henry VII died. | Henry VIII died. | Henry died.
It rose from 3 to 7. | It rose from 7 to 3. | It rose by 3 to 7. | It fell from 3 to 7.
It was on 3 May 2020. | It was on 5 March 2020. | It was on 3/5/2020. | It was on 5/3/2020. | It was on 3 May 2021.
He was born in 1900 and died in 1950. | He was born in 1950 and died in 1900.
Masks work. | Masks do not work. | Masks never work. | Masks hardly work. | Masks no longer work. | No masks work. | Not all masks work. | All masks do not work. | Masks may work. | Masks do not not work. | Masks work, not. | Masks worked. | Masks will work.
It is safe. | It is unsafe. | It is not safe. | It is not really safe. | It is non-safe. | It is not unsafe. | It is false that it is safe. | Myth: it is safe. | It was safe.
Tea cures flu, not colds. | Tea cures colds, not flu. | Tea cures flu with sugar. | Tea cures flu without sugar.
Ann knew that Bob did not lie. | Ann did not know that Bob lied. | Ann knew that Bob lied.
x = y | x ≠ y | x < y | x > y
Russia invaded Ukraine. | Ukraine invaded Russia. | Russia invaded Georgia. | Russia left Ukraine. | Russia invaded. | Russia was invaded.
Brutus was killed by Caesar. | Caesar was killed by Brutus. | Caesar was saved by Brutus. | Caesar was killed with Brutus. | Caesar was not killed by Brutus. | Caesar was never killed by Brutus.
Ann was hit by Bob in Rome and died. | Bob hit Ann in Rome and died.
Russia's invasion was illegal. | The invasion of Russia was illegal.
Tom is the father of Sam. | Sam is the father of Tom. | Tom is not the father of Sam. | Tom is the son of Sam.
Mars is larger than Venus. | Mars is smaller than Venus. | Mars is not smaller than Venus.
Ann is the owner of Acme. | Ann was the owner of Acme. | Ann is a founder of Acme. | Acme is the founder of Ann.
A whale is a fish. | A fish is a whale.
It flows from Austria to Niger. | It flows from Niger to Austria. | It flows from Australia to Niger. | It flows from Austria to Nigeria.
Vitamin A cures it. | Vitamin C cures it. | Vitamin cures it.
Robert won. | Roberts won. | Will Roberts won.
Prices were raised by 5%. | 5% raised prices. | Prices were cut by 5%.
The war began in 1967. | The war ended in 1967.
Tiger Woods won it. | Tiger Wood won it. | Tiger Woods lost it.
Man killed in raid | Man kills in raid | Man is killing in raid | Man is killed in raid
Ann found Acme. | Ann founded Acme. | Ann is founding Acme's rival.
Acme bought Zenith. | Acme sold Zenith. | Zenith bought Acme.
"""  # noqa: E501


def lines(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize("wordings", lines(SAME), ids=lambda wordings: wordings[0])
def test_rewordings_share_a_form(wordings):
    assert [common_form(wording) for wording in wordings] == [common_form(wordings[0])] * len(
        wordings
    )


def test_different_claims_never_share_a_form():
    claims = [line[0] for line in lines(SAME)] + [c for line in lines(DIFFERENT) for c in line]
    assert [(a, b) for a, b in combinations(claims, 2) if common_form(a) == common_form(b)] == []


FRAMES = [
    "{a} {no}sold {n} {unit} to {b} in {year}.",
    "In {year}, {a} {no}sold {n} {unit} to {b}!",
    "BREAKING: {n} {unit} were {no}sold by {a} to {b} in {year}",
    "fun fact: it was {a} who {no}sold {n} {unit} to {b} back in {year} lol",
]
FACTS = {
    "a": ["Norway", "Chile"],
    "b": ["Norway", "Chile"],
    "no": ["", "never "],
    "n": ["12", "-12", "1.2", "twenty-one", "12 million", "1,200", "over 12", "12.5k"],
    "unit": ["tons", "kg", "barrels"],
    "year": ["1999", "2009", "May 2009"],
}
facts = st.fixed_dictionaries({part: st.sampled_from(values) for part, values in FACTS.items()})


@given(facts, st.sampled_from(list(FACTS)), st.sampled_from(FRAMES), st.sampled_from(FRAMES))
def test_changing_any_one_fact_changes_the_form_in_any_wording(fact, part, frame, other_frame):
    for value in FACTS[part]:
        changed = common_form(other_frame.format(**fact | {part: value}))
        assert (common_form(frame.format(**fact)) == changed) == (value == fact[part])


WORDS = "the a is was by of in , . ! - 's not never 1925 two million $ may 5 m opened killed İ ı ſ"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split())).map(" ".join)))
def test_no_text_fails_or_loses_a_negation(text):
    assert common_form(text).split().count("not") >= text.split().count("not")


def test_hard_rewordings_are_joined_and_no_near_miss_is():
    claims = []
    for line in Path(__file__).with_name("rewordings.txt").read_text().splitlines():
        sign, text = line[0], line[2:]
        if sign == ">":
            quote = citation(text, title="")
        elif sign != "#":
            if sign == "=":
                original = text
            claims.append((sign, text if sign == "-" else original, group_key(text, quote)))
    keys = {meaning: key for sign, meaning, key in claims if sign == "="}
    assert sum(key == keys[meaning] for sign, meaning, key in claims if sign == "+") >= 33
    assert [(a, b) for a, b in combinations(claims, 2) if a[2] == b[2] and a[1] != b[1]] == []


@pytest.mark.parametrize(
    "quote",
    ["Gustave Eiffel built it.", "Gustave Eiffel built the Eiffel Tower.", "It is from 1889."],
)
def test_part_of_another_name_is_not_completed(quote):
    claim = "The Eiffel Tower was completed in 1925."
    assert group_key(claim, citation(quote, title="")) == common_form(claim)


@pytest.mark.parametrize(
    ("claim", "origin", "is_joined"),
    [
        ("She was born in Vienna.", "index", False),
        ("Apparently, she was born in Vienna.", "web", False),
        ("The refund period is 60 days.", "context", False),
        ("Sydney is the capital of Australia.", "context", True),
        ("Humans use 10% of their brains.", "index", True),
    ],
)
def test_a_claim_that_names_no_subject_is_grouped_by_its_evidence(claim, origin, is_joined):
    one, other = (citation(f"About {n}.", title=n, origin=origin) for n in ("Ada", "Bea"))
    assert (group_key(claim, one) == group_key(claim, other)) == is_joined
