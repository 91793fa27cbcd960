import pytest

from factstream.verify.staleness import is_stale
from factstream_schemas.dates import parse_time

NOW = parse_time("2024-03-09T08:00:00Z")


@pytest.mark.parametrize(
    ("claim", "written", "stale"),
    [
        ("The mayor of Leeds is a woman.", "2003-05-01", True),
        ("The mayor of Leeds is a woman.", "2003", True),
        ("The mayor of Leeds is a woman.", "March 3, 2015", True),
        ("The mayor of Leeds is a woman.", "2024-01-01", False),
        ("The mayor of Leeds is a woman.", None, False),
        ("The mayor of Leeds is a woman.", "last week", False),
        ("The flood has killed 85 people.", "2024-03-01", True),
        ("The flood has killed 85 people.", "2024-03-09T06:00:00+01:00", False),
        ("The 1953 flood killed 85 people.", "2003-05-01", False),
        ("Lincoln was the first president.", "2003-05-01", False),
        ("Leeds is in Wales.", "2003-05-01", False),
    ],
)
def test_only_changing_facts_go_stale(claim, written, stale):
    assert is_stale(claim, NOW, written) is stale
