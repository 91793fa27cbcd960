from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from factstream.cli.main import main


@pytest.fixture
def index(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    Path("docs/hours.md").write_text("# Museum\n\nIt closes at **6 pm**.")
    Path("docs/logo.png").write_bytes(b"")
    Path("facts.csv").write_text("id,text\nnile,The Nile flows north.\nbees,Bees make honey.\n")

    def run(*arguments):
        # On this thread, the command's event loop would displace the tests' own.
        with ThreadPoolExecutor(1) as thread:
            status = thread.submit(main, ["index", *arguments]).result()
        return status, *capsys.readouterr()

    return run


def test_each_run_says_what_it_changed(index):
    status, output, errors = index("docs", "facts.csv", "--index", "idx")
    assert status == 0 and output.startswith("3 added. idx has 3 documents in 3 passages")
    assert "Passed over 1 of the files (.png)" in errors

    Path("docs/hours.md").write_text("# Museum\n\nIt closes at 5 pm.")
    _, output, _ = index("docs/hours.md", "--remove", "bees", "--index", "idx")
    assert output.startswith("1 replaced, 1 removed. idx has 2 documents")
    _, output, _ = index("docs", "--prune", "--index", "idx")
    assert output.startswith("1 removed, 1 unchanged. idx has 1 document in 1 passage,")
    assert index("--compact", "--index", "idx")[1].startswith("No document changed. idx has 1 doc")
    assert [path.name for path in Path("idx").glob("*generation*")] == ["factstream-generation-4"]


def test_ratings_are_counted_and_the_unknown_ones_shown(index):
    ratings = ["False", "Satire", "Half true", "Odd \x1b[2J", "Odd \x1b[2J", ""]
    rows = "".join(f"Claim {number}.,{rating}\n" for number, rating in enumerate(ratings))
    Path("checks.csv").write_text(f"claim,rating\n{rows}")
    _, output, _ = index("checks.csv", "--index", "idx", "--ratings", "satire=false")
    built, counts, _, unknown = output.splitlines()
    assert built.startswith("6 added. idx has 6 fact-checks,")
    assert counts == "Fact-checks read: 2 false, 1 mixed, 2 unknown, 1 with no rating."
    assert unknown.split()[:2] == ["2", "Odd"] and "\x1b" not in output


def test_a_deleted_page_goes_unless_it_is_to_be_kept(index):
    Path("docs/old.md").write_text("It closes at noon.")
    index("docs", "facts.csv", "--index", "idx")
    Path("docs/old.md").unlink()
    assert index("docs", "--keep-missing", "--index", "idx")[1].startswith("1 unchanged. idx has 4")
    assert index("docs", "--index", "idx")[1].startswith("1 removed, 1 unchanged. idx has 3")


@pytest.mark.parametrize("path", [".", "docs"])
def test_each_input_dir_of_compose_is_mirrored_apart(index, monkeypatch, path):
    compose = yaml.safe_load((Path(__file__).parents[2] / "ops/compose.yaml").read_text())
    environment = compose["services"]["cli"]["environment"]

    def index_mounted(input_dir, *pages):
        for name, value in environment.items():
            if value.startswith("${INPUT_DIR"):
                monkeypatch.setenv(name, input_dir)
        for page in Path("docs").glob("*.md"):
            page.unlink()
        for page in pages:
            Path(f"docs/{page}.md").write_text(f"About {page}.")
        return index(path, "--index", "idx")[1]

    assert index_mounted("/museum", "hours", "shop").startswith("2 added. idx has 2")
    assert index_mounted("/farm", "bees").startswith("1 added. idx has 3")
    assert index_mounted("/museum", "hours").startswith("1 removed, 1 unchanged. idx has 2")


def test_a_bad_line_stops_the_build_unless_it_is_to_be_skipped(index):
    Path("a.jsonl").write_text('{"text": "A fact."}\n{"\\u001b[2J": 1}\n')
    status, _, errors = index("a.jsonl", "--index", "idx")
    assert status == 2 and "a.jsonl, line 2: " in errors and "\x1b" not in errors
    assert not Path("idx").exists()

    status, output, errors = index("a.jsonl", "--index", "idx", "--skip-unreadable")
    assert status == 0 and output.startswith("1 added.") and "a.jsonl, line 2: " in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("facts.csv", "--index DIR"),
        ("--index idx", "name the files"),
        ("absent.csv --index idx", "no such file"),
        ("facts.csv --index docs", "not a factstream index"),
        ("--remove nile --index idx", "there is no index"),
    ],
)
def test_a_mistake_is_named(index, arguments, cause):
    status, output, errors = index(*arguments.split())
    assert (status, output) == (2, "") and cause in errors
    assert not Path("idx").exists()
