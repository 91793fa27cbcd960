"""Times the monitor's store: PYTHONPATH=tests/support python tests/monitor/timings.py

It is the processor's time, so other work on the machine changes it little.
"""

import statistics
import time
from collections import deque
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from factstream.monitor import claims, queries
from factstream.monitor.database import reading
from factstream.monitor.export import csv_chunks
from factstream.monitor.queries import Filters
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from monitor_rig import fill, spreading, stored

COUNT = 100_000


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(store):
    print(f"make and store {COUNT:,}: {seconds(lambda: fill(store, COUNT, time.time(), 1)):.0f} s")
    store.prune()
    print(f"file: {store.path.stat().st_size / 1e6:.0f} MB")
    for name, work in {
        "ranking": partial(spreading, store),
        "the largest claim's page": partial(claim_page, store, top_claim(store)),
        "newest 30": partial(stored, store, 30),
        "30 of the largest group": partial(stored, store, 30, claim=top_claim(store)),
        "a search that finds nothing": partial(stored, store, 30, q="zanzibar"),
        "counting all": partial(count, store),
        "counting a search": partial(count, store, q="bridge"),
        "tidying": store.prune,
    }.items():
        print(f"{name}: {1000 * statistics.median(seconds(work) for _ in range(5)):.0f} ms")
    print(f"export: {seconds(lambda: deque(csv_chunks(store.path, Filters()), 0)):.0f} s")


def count(store, **filters):
    with reading(store.path) as database:
        return queries.count(database, Filters(**filters), (0, 0))


def claim_page(store, claim):
    with reading(store.path) as database:
        return claims.claim(database, claim, time.time(), 24)


def top_claim(store):
    return spreading(store)["claims"][0]["id"]


if __name__ == "__main__":
    with (
        TemporaryDirectory() as folder,
        ResultStore.open(Path(folder, "store"), MonitorStoreSettings()) as opened,
    ):
        measure(opened)
