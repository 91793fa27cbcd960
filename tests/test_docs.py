"""The manual's links, commands and flags exist, and its opening commands work."""

import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from markdown_it import MarkdownIt

from factstream.cli.main import build_parser, commands, main
from factstream.cli.settings import load_settings
from manual import PAGES, ROOT, examples

# Those of Docker, pip, uv, `make fit` and `make chaos`.
OTHER_FLAGS = {"--build-arg", "--rm", "--wait", "--torch-backend", "--data", "--only", "--reread"}
OTHER_FLAGS |= {"--sentences", "--same-claim", "--messages", "--faults", "--commit-early"}
OTHER_FLAGS |= {"--real-models", "--no-deps"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    titles = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, folder):
    file, _, anchor = link.partition("#")
    return (folder / file).exists() and (not anchor or anchor in anchors(folder / file))


@each_page
def test_links_lead_to_files_and_headings(page):
    html = MarkdownIt().render(page.read_text(encoding="utf-8"))
    links = re.findall(r'(?:href|src)="(?!https?:)([^"]*)', html)
    links = [page.name + link if link.startswith("#") else link for link in links]
    assert [link for link in links if not resolves(link, page.parent)] == []


def test_the_pages_that_code_and_alerts_name_exist():
    files = [
        file
        for folder in ("consumer", "producers", "schemas", "ops")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in {".py", ".js", ".html", ".yaml", ".json"}
    ]
    pattern = re.compile(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?")
    links = {link for file in files for link in pattern.findall(file.read_text(encoding="utf-8"))}
    assert len(links) > 10 and [link for link in links if not resolves(link, ROOT)] == []


def test_every_command_is_accepted_and_every_flag_exists():
    parser = build_parser()
    parsers = parser._subparsers._group_actions[0].choices.values()
    known = OTHER_FLAGS | {flag for each in parsers for flag in each._option_string_actions}
    for page in PAGES:
        flags = re.findall(r"(?<![\w!-])--[a-z][a-z-]+\b", page.read_text(encoding="utf-8"))
        assert set(flags) <= known, page
        script = "".join(examples(page, "sh")).replace("\\\n", " ")
        for line in re.findall(r"(?m)(?:^ *|\| )factstream ([^&\n]*)", script):
            parser.parse_args(shlex.split(line, comments=True))


OPENINGS = {
    "README.md": r"\+ The Eiffel Tower was completed in 1889\.",
    "docs/start.md": r"REFUTED  p1(?s:.*)\+ The Harbour Museum closes at 6 pm on Fridays\.",
    "docs/evidence.md": r"REFUTED(?s:.*)'False'",
    "docs/accuracy.md": r"(?i)balanced.accuracy\D+100",
}


@pytest.mark.parametrize("page", OPENINGS)
async def test_the_opening_commands_work(page, checker, tmp_path, monkeypatch, capsys):
    @asynccontextmanager
    async def already_loaded(settings):
        yield checker.with_settings(index=settings.index, correct=settings.correct)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "consumer").symlink_to(ROOT / "consumer")
    script = next(code for code in examples(page, "sh") if "factstream" in code)
    for line in script.splitlines():
        program, *words = shlex.split(line)
        if program != "factstream":
            subprocess.run(line, shell=True, check=True)  # noqa: ASYNC221
        elif words[0] == "index":
            # On this thread, the command's event loop would displace the tests' own.
            with ThreadPoolExecutor(1) as thread:
                assert thread.submit(main, words).result() == 0
        else:
            command, arguments = commands()[words[0]], build_parser().parse_args(words)
            monkeypatch.setattr(command, "loaded_checker", already_loaded)
            known = set(command.Settings.model_fields)
            flags = {name: value for name, value in vars(arguments).items() if name in known}
            settings = load_settings(command.Settings, flags, None, known)
            assert await command.run(settings, arguments) == 0
    assert re.search(OPENINGS[page], capsys.readouterr().out)
