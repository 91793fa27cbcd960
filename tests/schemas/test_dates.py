from datetime import UTC, datetime

import pytest

from factstream_schemas.dates import exact_time, iso_date, parse_time


@pytest.mark.parametrize(
    ("written", "iso"),
    [
        ("1999", "1999"),
        ("2024-03-04", "2024-03-04"),
        ("2024/03/04", "2024-03-04"),
        ("2024-03-04T10:00:00Z", "2024-03-04"),
        ("4 March 2024", "2024-03-04"),
        ("25.03.2024", "2024-03-25"),
        ("3/25/2024", "2024-03-25"),
        ("February 2024", "2024-02"),
        (" ", None),
    ],
)
def test_dates_become_iso(written, iso):
    assert iso_date(written) == iso


@pytest.mark.parametrize("written", ["01/02/2024", "01/03/2024", "3/25/24", "soon", "45000"])
def test_an_unclear_date_is_not_guessed(written):
    with pytest.raises(ValueError, match="unclear"):
        iso_date(written)


@pytest.mark.parametrize(
    "written",
    [
        "2020-01-01",
        "2020-01-01T01:00+01:00",
        "20200101",
        "1 January 2020",
        "Wed Jan 01 00:00:00 +0000 2020",
        "1577836800",
        "1577836800000",
        "1577836800000.0",
        "1577836800000000",
        "1577836800000000000",
    ],
)
def test_one_moment_is_read_however_it_is_written(written):
    assert parse_time(written) == exact_time(written) == datetime(2020, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("written", ["2024", "May 2024", "01/02/2024"])
def test_a_rough_time_gives_its_year_but_is_not_exact(written):
    assert parse_time(written).year == 2024
    with pytest.raises(ValueError, match="not a time such as"):
        exact_time(written)


@pytest.mark.parametrize(
    "written", [None, "soon", "9" * 30, "2024-01-01T00:00+99:00", "0001-01-01T00:00+05:00"]
)
def test_what_is_no_time_gives_none(written):
    assert parse_time(written) is None
