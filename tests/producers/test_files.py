import gzip
import json
import os
from itertools import islice

import pytest

from factstream_producers import InputError
from factstream_producers.files import MessageFiles, lines
from factstream_producers.readers import FormatSettings, Skip
from factstream_schemas import Message, Passage
from feed_records import mastodon_event, status

TEXTS = ["Zürich isn’t the capital; Bern is.", "A café costs £3, they say."]
OBJECTS = [{"text": words} for words in TEXTS]
FORMS = {
    "a.jsonl": "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS),
    "array.json": json.dumps(OBJECTS, ensure_ascii=False),
    "indented.json": json.dumps(OBJECTS, ensure_ascii=False, indent=2),
    "jq.json": "\n".join(json.dumps(item, ensure_ascii=False, indent=2) for item in OBJECTS),
    "a.txt": "\n".join(TEXTS),
    "a.csv": 'text,likes\n"{}",1\n"{}",2\n'.format(*TEXTS),
    "EXCEL.CSV": 'sep=;\nAll posts;;\n\nLikes; Text ;\n1;"{}";\n;;\n2;{};\n;;\n'.format(*TEXTS),
    "a.tsv": "likes\ttext\n1\t{}\n2\t{}\n".format(*TEXTS),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data, name="posts", *, layout=None, encoding=None, **settings):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        files = MessageFiles(FormatSettings(**settings), layout=layout, encoding=encoding)
        return list(files.read(name))

    return read


def outcomes(entries):
    """Each entry's line, with its text, or None for an error."""
    return [(int(e.place.split()[-1]), getattr(e.content, "text", None)) for e in entries]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_gives_the_same_messages_however_it_was_saved(read, name, encoding):
    clean = [entry.content for entry in read(FORMS["a.jsonl"])]
    assert [message.text for message in clean] == TEXTS
    for line_end in ("\n", "\r\n", "\r", "\n \n"):
        data = FORMS[name].replace("\n", line_end).encode(encoding)
        for saved in ((data, name), (data, "nameless"), (gzip.compress(data), f"{name}.gz")):
            assert [entry.content for entry in read(*saved)] == clean


def test_a_damaged_byte_never_garbles_a_file_in_silence(read):
    data = f"{TEXTS[0]}\n".encode() + b"Bad \xff byte.\nPlain.\n"
    assert outcomes(read(data)) == [(1, TEXTS[0]), (2, None), (3, "Plain.")]
    far_down = f"{'Plain. ' * 1000}\n".encode() * 150 + data
    assert outcomes(read(far_down))[-3:] == [(151, TEXTS[0]), (152, None), (153, "Plain.")]


def test_one_garbled_post_does_not_make_a_windows_file_utf_8(read):
    texts = [*TEXTS * 3, "It is the worldâ€™s largest."]
    assert [text for _, text in outcomes(read("\n".join(texts).encode("cp1252")))] == texts


PLAIN = ["The Harbour Museum closes at 9 pm on Fridays."] * 40


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Lech Wałęsa met Dvořák in Łódź.", "cp1250"),
        ("Modrić was born in 1985.", "cp1250"),
        ("Gödel was born in Brünn.", "mac-roman"),
        ("It isn’t open.", "mac-roman"),
    ],
)
def test_a_few_foreign_letters_in_english_text_are_refused_and_not_garbled(read, text, encoding):
    found = outcomes(read("\n".join([*PLAIN, text]).encode(encoding)))
    assert [text for _, text in found] == [*PLAIN, None]


@pytest.mark.parametrize(
    "text",
    [
        "It’s Bob’s “best” one – or so…",
        "It costs £5 or €6, is ½ m², and holds 25°C.",
        "Núñez flew from Montréal to Tromsø.",
        "Die Brücke über den Fluss ist größer als die alte.",
        "A população de São Paulo não é maior.",
    ],
)
def test_what_excel_saves_in_the_west_is_read(read, text):
    assert outcomes(read("\n".join([*PLAIN, text]).encode("cp1252")))[-1] == (41, text)


def test_another_encoding_can_be_named(read):
    assert outcomes(read("Москва".encode("cp1251"), encoding="cp1251")) == [(1, "Москва")]


def test_made_up_ids_differ_between_lines_files_and_copies(read):
    entries = read("Same.\nSame.\n", "a") + read("Same.\nOther.\n", "b")
    assert len({entry.content.id for entry in entries}) == 4
    files = MessageFiles()
    assert len({entry.content.id for name in "aa" for entry in files.read(name)}) == 4


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        (
            "a.jsonl",
            'xt": "cut"}\n\n{"text": "a\u2028b"}\n{"id": "x"}\nProse.\n{"text": "c"}',
            [(1, None), (3, "a\u2028b"), (4, None), (5, None), (6, "c")],
        ),
        ("log", '{"text": "cut\n{"text": "a"}\n', [(1, None), (2, "a")]),
        ("log", '{"id": 1,\n{"text": "a"}\n{"text": "b"}', [(1, None), (2, "a"), (3, "b")]),
        (
            "a.json",
            '[\n {"text": "a"},\n {"text": oops},\n {"text": "b"},\n {"text": "c',
            [(2, "a"), (3, None), (4, "b"), (5, None)],
        ),
        ("a.json", '[{"text": "a"},\n', [(1, "a"), (2, None)]),
        (
            "a.csv",
            'id,text\n1,"a\nb"\n2,c, d\n3\n4,"never closed\n5,e\n',
            [(2, "a\nb"), (4, None), (5, None), (6, None), (7, "e")],
        ),
        ("a.tsv", 'id\ttext\n1\t"No," he said.\n2\tb', [(2, '"No," he said.'), (3, "b")]),
        (
            "a.txt",
            '[1] a\n{"text": "cut\n{b} c\nd\0\n',
            [(1, "[1] a"), (2, None), (3, "{b} c"), (4, None)],
        ),
        ("a.txt", "Call, text, or write to us.\n", [(1, "Call, text, or write to us.")]),
    ],
)
def test_a_bad_line_is_named_and_the_rest_is_read(read, name, data, expected):
    assert outcomes(read(data, name)) == expected


def test_a_line_past_the_limit_spoils_only_itself(read, monkeypatch):
    monkeypatch.setattr(lines, "MAX_ROW_CHARACTERS", 100)
    first, second = read("a" * 200_000 + "\nb\n")
    assert ("longer than 100" in str(first.content), second.content.text) == (True, "b")


def test_a_tables_cells_become_the_fields_of_a_message(read):
    table = (
        "Post ID,Body,Deleted,Evidence,Metadata\n"
        '123456789012345678901,a,FALSE,"[""b""]","{""n"": 1}"\n'
        "12.0,,TRUE,,\n"
        "1.23457E+18,c,,,\n"
    )
    entries = read(table, "a.csv", text_field="Body", id_field="post_id")
    first, second, third = (entry.content for entry in entries)
    assert first == Message(
        id="123456789012345678901", text="a", evidence=[Passage(text="b")], metadata={"n": 1}
    )
    assert second == Message(id="12", deleted=True)
    assert "digits may be lost" in str(third)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_lone_column_needs_no_quotes_around_commas(read, name):
    table = 'Text\nIt costs 3,50.\n"a; b, ""c""\nd"\n'
    assert outcomes(read(table, name)) == [(2, "It costs 3,50."), (3, 'a; b, "c"\nd')]


def test_rows_with_a_missing_id_are_not_edits_of_one_another(read):
    entries = read("id,text\nNULL,a\nNULL,b\n#N/A,c\n#N/A,d\n", "a.csv")
    assert len({entry.content.id for entry in entries}) == 4


def test_a_mastodon_stream_gives_each_version_of_a_post_once(read):
    post, edit = status("<p>a</p>"), status("<p>b</p>")
    events = [
        ("update", post),
        ("update", status("", id="202", reblog=post)),
        ("update", status("<p>c</p>", id="303", visibility="direct")),
        ("status.update", edit),
        ("status.update", post),
        ("delete", "101"),
    ]
    frames = (mastodon_event(*event) for event in events)
    stream = ":)\n" + "".join(
        f"event: {f['event']}\ndata: {f['payload']}\n\n:thump\n" for f in frames
    )
    found = [getattr(entry.content, "text", entry.content) for entry in read(stream)]
    assert found == ["a", Skip.REPEAT, Skip.PRIVATE, "b", "a", ""]


@pytest.mark.parametrize("name", ["a.jsonl", "indented.json", "a.csv", "a.txt"])
def test_a_pipe_gives_rows_before_it_ends(monkeypatch, name):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "wb", buffering=0) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        pipe.write(FORMS[name].encode() + b"\n")
        assert [entry.content.text for entry in islice(MessageFiles().read("-"), 2)] == TEXTS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.gz", gzip.compress(b"text\n" * 99, mtime=0)[:-9], "gzip data is damaged or cut short"),
        ("a.docx", b"PK\x03\x04text", "not text"),
        ("a.csv", b"id,body\n1,a\n", "no header row with a 'text' column.*--text-field"),
        ("a.csv", b"text,Text\na,b\n", "'text' twice"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(read, name, data, cause):
    with pytest.raises(InputError, match=f"cannot read {name}: .*{cause}"):
        read(data, name)
