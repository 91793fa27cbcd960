"""A partition's state as a machine: owners come and go, and one record may kill them."""

from hypothesis import given
from hypothesis import strategies as st

from factstream.stream.lane import Lane
from factstream.stream.transport import Checkpoint, Extent, Partition, Record

PARTITION = Partition("posts", 0)


def taken_over(stored, offsets):
    lane = Lane(PARTITION)
    lane.open(stored, Extent(0, offsets[-1] + 1, stored.offset))
    for offset in offsets:
        if offset >= stored.offset:
            lane.receive(Record(PARTITION, offset, None, b"", 0))
    lane.confirm(lane.checkpoint())
    return lane


@given(offsets=st.sets(st.integers(0, 60), min_size=1).map(sorted), data=st.data())
def test_only_the_lethal_record_is_condemned_and_every_other_finishes(offsets, data):
    lethal = data.draw(st.sampled_from(offsets))
    stored, finished, condemned, deaths = Checkpoint(0, "another consumer's note"), set(), [], 0
    while stored.offset <= offsets[-1]:
        lane, running = taken_over(stored, offsets), []
        assert lane.committed.offset >= stored.offset
        while running or lane.waiting:
            may_start = lane.can_start(8) and not (
                (running and lane.is_suspect) or lane.running_alone
            )
            if may_start and (not running or data.draw(st.booleans())):
                running.append(lane.start())
                if lane.running_alone:
                    lane.confirm(lane.checkpoint())
            elif running:
                record = running.pop(data.draw(st.integers(0, len(running) - 1)))
                if lane.is_lethal:
                    condemned.append(record.offset)
                elif record.offset == lethal:
                    deaths += 1
                    break
                lane.finish(record)
                finished.add(record.offset)
            must_commit = not running and (lane.running_alone or not lane.can_start(8))
            if must_commit or data.draw(st.booleans()):
                lane.confirm(lane.checkpoint())
            assert all(offset in finished for offset in offsets if offset < lane.committed.offset)
        stored = lane.committed
        assert deaths <= 4 + 2 * len(offsets)
    assert (condemned, finished) == ([lethal], set(offsets))


def test_owners_that_let_go_in_good_order_raise_no_suspicion():
    stored = Checkpoint(0)
    for _ in range(10):
        lane = taken_over(stored, [0])
        assert not lane.is_suspect
        lane.start()
        stored = lane.checkpoint(holding=False)


def test_an_owner_that_gets_on_and_lets_go_ends_the_suspicion():
    lane = taken_over(Checkpoint(0, "factstream/1 deaths=2 alone=1"), [0, 1])
    assert taken_over(lane.checkpoint(holding=False), [0, 1]).is_suspect
    lane.finish(lane.start())
    assert lane.is_suspect
    assert not taken_over(lane.checkpoint(holding=False), [0, 1]).is_suspect


def test_deaths_while_a_partition_was_idle_are_not_held_against_its_next_record():
    lane = Lane(PARTITION)
    lane.open(Checkpoint(5, "factstream/1 deaths=7 alone=0"), Extent(0, 5, 5))
    lane.receive(Record(PARTITION, 5, None, b"", 0))
    assert not lane.is_suspect


def test_a_record_is_not_condemned_in_the_place_of_one_that_kafka_removed():
    accused = Checkpoint(0, "factstream/1 deaths=4 alone=2")
    for offsets, is_lethal in (([0, 1], True), ([1], False)):
        lane = taken_over(accused, offsets)
        successor = taken_over(lane.committed, offsets)
        for owner in (lane, successor):
            owner.start()
            assert owner.is_lethal is is_lethal
