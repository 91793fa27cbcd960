"""Counts the LLM engine's calls for each check-worthy sentence, against the scripted server.

    PYTHONPATH=tests/support python tests/llm/count_calls.py ANSWERS.jsonl

It takes 20 evenly spaced answers ({"text", "prompt"} lines). Every sentence that reaches the model
is check-worthy, and every fourth is routed to its elements, which all stay undecided and are
verified again. An answer's evidence is itself and its neighbours,
and every passage counts as relevant, so that no claim is spared its call.
"""

import asyncio
import json
import re
import sys
from collections import Counter
from itertools import count
from pathlib import Path

from factstream import Checker
from factstream.engines.local.retrieval import CrossEncoder
from factstream_schemas import Message, Passage
from llm_server import MODEL, ScriptedLLM


def script(llm):
    turns = count(1)
    routed = 0

    def extract(claim, data):
        nonlocal routed
        is_due = routed < next(turns) / 4
        words = list(dict.fromkeys(re.findall(r"(?<!\S)[a-z]+(?!\S)", claim.lower())))
        if len(words) < 4:
            return {"elements": []}
        pairs = [words[:2], words[-2:]] if is_due else [words[:2]]
        routed += is_due
        middle = claim.index(" ", len(claim) // 3)
        parts = [claim[:middle], claim[middle:]] if len(pairs) == 2 else [claim]
        return {
            "elements": [
                {"head": head, "tail": tail, "statement": part}
                for (head, tail), part in zip(pairs, parts, strict=True)
            ]
        }

    llm.answers["extraction"] = extract
    llm.answers["direct_verification"] = lambda *_: {"evidence": ["e1"], "label": "supported"}
    llm.answers["element_verification"] = lambda *_: {"evidence": [], "label": "unknown"}


async def all_relevant(_, pairs):
    return [0.0] * len(pairs)


async def measure(messages, window):
    async with ScriptedLLM().running() as llm:
        llm.models = [{"id": MODEL, "max_model_len": window}]
        script(llm)
        async with Checker(**llm.settings(correct=False, cpu_runtime="torch")) as checker:
            verdicts = await asyncio.gather(*map(checker.verify, messages))
    routes = Counter(s.route for verdict in verdicts for s in verdict.sentences if s.claim)
    print(
        f"window {window}: {llm.calls.total() / routes.total():.2f} calls "
        f"a sentence; {routes.total()} sentences, {routes['element'] / routes.total():.0%} by "
        f"elements; {dict(llm.calls)}"
    )


async def main(rows):
    CrossEncoder.relevance = all_relevant
    messages = [
        Message(
            text=rows[n]["text"],
            prompt=rows[n].get("prompt"),
            evidence=[Passage(text=row["text"]) for row in rows[n : n + 3]],
        )
        for n in range(0, len(rows), max(len(rows) // 20, 1))
    ][:20]
    for window in (8192, 4096):
        await measure(messages, window)


if __name__ == "__main__":
    asyncio.run(main([json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]))
