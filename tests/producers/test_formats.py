import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream_producers import InputError
from factstream_producers.formats import read_value
from factstream_schemas import Message, to_json

json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
near_messages = st.dictionaries(st.sampled_from(list(Message.model_fields)), json_values)


@given(st.binary() | st.text().map(str.encode) | near_messages.map(orjson.dumps))
def test_any_value_gives_messages_that_can_be_published_or_a_cause(value):
    try:
        messages = read_value(value)
    except InputError as error:
        assert str(error)
    else:
        assert all(Message.model_validate_json(to_json(m)) == m for m in messages)


@given(st.text())
def test_text_arrives_unchanged(text):
    assert [message.text for message in read_value(orjson.dumps({"text": text}))] == [text]


@pytest.mark.parametrize("text", ["Paris is big.", "[BREAKING] Paris is big.", "[1] Paris [2]"])
def test_plain_text_is_a_message(text):
    assert read_value(text.encode()) == [Message(text=text)]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b'{"body": "a"}', "needs a 'text'"),
        (b'{"text": null}', "needs a 'text'"),
        (b'{"text": ["a"]}', "'text': input should be a valid string"),
        (b'{"text": "a", "evidence": [{}]}', "'evidence.0.text'"),
        (b'{"deleted": true}', "needs an 'id'"),
        (b'[{"text": "a"}]', "not a JSON object"),
        (b'"{\\"text\\": \\"a\\"}"', "not a JSON object"),
        (b"\x00\x00\x00\x00\x01avro", "binary"),
        (b"caf\xe9", "not UTF-8"),
        (b'{"text": "a", "metadata": {"n": 99999999999999999999999}}', "'metadata'"),
        pytest.param(b'{"metadata": ' + b"[" * 100_000, "recursion limit", id="deep"),
    ],
)
def test_what_is_not_a_message_is_never_checked_as_prose(value, cause):
    with pytest.raises(InputError, match=cause):
        read_value(value)


def test_a_long_numeric_id_keeps_every_digit():
    (message,) = read_value(b'{"id": 123456789012345678901234567890, "text": "a"}')
    assert message.id == "123456789012345678901234567890"


def test_null_fields_and_an_empty_id_count_as_absent():
    value = b'{"id": "", "text": "a", "metadata": null, "deleted": null}'
    assert read_value(value) == [Message(text="a")]
