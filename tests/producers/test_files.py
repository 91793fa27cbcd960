import gzip
import io
import json

import pytest

from factstream_producers import InputError
from factstream_producers.files import read_file

TEXTS = ["Zürich isn’t the capital.", "A café costs £3."]
JSON_LINES = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in TEXTS)


@pytest.fixture
def read(tmp_path):
    def read(data, name="posts.txt"):
        path = tmp_path / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_file(path))

    return read


@pytest.mark.parametrize("clean", [JSON_LINES, "\n".join(TEXTS)], ids=["json", "text"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \n\n"])
def test_a_file_gives_the_same_messages_however_it_was_saved(read, clean, encoding, line_end):
    messages = [row.content for row in read(clean.replace("\n", line_end).encode(encoding))]
    assert [message.text for message in messages] == TEXTS
    assert messages == [row.content for row in read(clean)]


def test_made_up_ids_differ_between_lines_and_between_files(read):
    rows = read("Same.\nSame.\n") + read("Same.\nOther.\n")
    assert len({row.content.id for row in rows}) == 4


def test_a_bad_line_is_named_and_the_rest_is_read(read):
    rows = read('xt": "cut"}\n\n{"id": 7, "text": "a\u2028b"}\n{"id": "x"}\n')
    assert [row.place.rpartition(", ")[2] for row in rows] == ["line 1", "line 3", "line 4"]
    assert "not valid JSON" in str(rows[0].content)
    assert (rows[1].content.id, rows[1].content.text) == ("7", "a\u2028b")
    assert "needs a 'text'" in str(rows[2].content)


def test_a_json_document_may_span_lines(read):
    messages = [{"text": text} for text in TEXTS]
    assert [row.content.text for row in read(json.dumps(messages, indent=2))] == TEXTS
    assert [row.content.text for row in read(json.dumps(messages[0], indent=2))] == TEXTS[:1]


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(JSON_LINES.encode())))
    assert [row.content.text for row in read_file("-")] == TEXTS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.gz", gzip.compress(b"text", mtime=0), "unpack it"), ("a.csv", b"id,text", "is a table")],
)
def test_a_file_of_another_kind_is_refused(read, name, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data, name)
