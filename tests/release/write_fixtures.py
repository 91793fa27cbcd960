"""Wrote 0.1.0/. It needs that release on PYTHONPATH, and runs in an empty folder."""

import asyncio
import subprocess
import sys
from pathlib import Path

from factstream import Checker
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import Store
from factstream.stream.transport import Partition, Record
from factstream_schemas import DeadLetter, Message, Source, to_json

PAGES = {
    "hours.md": "# Harbour Museum\n\nThe Harbour Museum closes at 6 pm on Fridays.",
    "old-prices.md": "# Tickets\n\nA ticket for the Harbour Museum costs £8.",
}
TOWER = '{"id": "tower", "title": "Eiffel Tower", "text": "The Eiffel Tower is in Paris."}'
POSTS = [
    Message(id="p1", text="The Eiffel Tower is in Rome.", metadata={"author": "ann"}),
    Message(id="p2", text="The Harbour Museum closes at 6 pm on Fridays."),
    Message(id="p3", text="The Eiffel Tower is in Berlin."),
    Message(id="p3", deleted=True),
    Message(id="p4", text="Hello! The Eiffel Tower is in Rome."),
]


def source(offset):
    return Source(topic="factstream.posts", partition=0, offset=offset)


async def results():
    async with Checker(index="index") as checker:
        return [r for n, post in enumerate(POSTS) for r in await checker.check(post, source(n))]


Path("handbook").mkdir(exist_ok=True)
for name, text in PAGES.items():
    Path("handbook", name).write_text(text)
Path("facts.jsonl").write_text(TOWER)
command = ["index", "handbook", "facts.jsonl", "--index", "index"]
subprocess.run([sys.executable, "-m", "factstream", *command], check=True)

values = list(map(to_json, asyncio.run(results())))
unreadable = {"key": None, "key_base64": None, "headers": [], "value_base64": "ew=="}
letter = DeadLetter(
    source=source(5), truncated=False, reason="unreadable", cause="broken JSON", **unreadable
)
Path("records.jsonl").write_bytes(b"\n".join([*values, to_json(letter), b""]))

partition = Partition("factstream.verdicts", 0)
with Store.open(Path("monitor.sqlite"), MonitorStoreSettings()) as store:
    store.start_over("a cluster")
    records = [Record(partition, n, None, value, 0) for n, value in enumerate(values)]
    store.add(records, {partition: len(records)})
