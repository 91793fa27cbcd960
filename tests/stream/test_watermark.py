from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.stream.watermark import Watermark


@given(gaps=st.lists(st.integers(1, 5), min_size=1, max_size=40), data=st.data())
def test_commits_all_that_is_safe_and_no_more_in_any_order_and_across_gaps(gaps, data):
    undelivered = list(accumulate(gaps))
    end = undelivered[-1] + 1
    watermark, unfinished, finished, previous = Watermark(), [], [], 0
    while undelivered or unfinished:
        if undelivered and (not unfinished or data.draw(st.booleans())):
            unfinished.append(undelivered.pop(0))
            watermark.deliver(unfinished[-1])
        elif undelivered and data.draw(st.booleans()):
            watermark.pass_gap(data.draw(st.integers(0, undelivered[0])))
        else:
            finished.append(unfinished.pop(data.draw(st.integers(0, len(unfinished) - 1))))
            watermark.finish(finished[-1])
        mark = watermark.committable
        to_do = unfinished + undelivered
        assert all(offset >= mark for offset in to_do)
        assert all(offset < mark for offset in finished if offset < min(to_do, default=end))
        assert mark >= previous
        previous = mark
    assert watermark.committable == end


def test_has_nothing_to_commit_before_a_delivery():
    assert Watermark().committable is None


def test_refuses_to_go_back():
    watermark = Watermark()
    watermark.deliver(7)
    with pytest.raises(ValueError, match="offset 7 came after 7"):
        watermark.deliver(7)
