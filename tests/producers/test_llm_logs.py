"""Each vendor's log gives its answer, question, history, context and metadata."""

import csv
import json
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream_producers.errors import InputError, LimitExceeded
from factstream_producers.files import MessageFiles
from factstream_producers.readers import (
    FormatSettings,
    RecordSettings,
    Skip,
    Streams,
    holds_private_post,
    read_record,
)
from factstream_schemas import Message, Passage
from feed_records import completion, encoded, output_message, response
from llm_logs import (
    ANSWER,
    EARLIER,
    LOGS,
    QUESTION,
    RESULT,
    SPAN,
    SYSTEM,
    TIME,
    TRACE,
    anthropic,
    anthropic_stream,
    as_protobuf,
    bedrock,
    chat_span,
    converse,
    gemini,
    langfuse,
    litellm,
    log_event,
    logs,
    ollama,
    span,
    text,
    traces,
)

SIX = "The last ferry leaves at 6 pm."
CUT = f"{ANSWER} It opened in 19"
both_encodings = pytest.mark.parametrize("encode", [encoded, as_protobuf])


def read(record, **settings):
    value = record if isinstance(record, bytes) else encoded(record)
    return read_record(value, None, (), RecordSettings(**settings), position="here")


def ended(reply, reason):
    reply["choices"][0]["finish_reason"] = reason
    return reply


def asked(*messages, answer=None):
    return {"request": {"messages": list(messages)}, "response": answer or completion(ANSWER)}


def user(*content):
    return {"role": "user", "content": list(content)}


def trace(output, **fields):
    return {"id": TRACE, "htmlPath": "/t", "public": False, "output": output, **fields}


def entries(path, **settings):
    return [entry.content for entry in MessageFiles(FormatSettings(**settings)).read(path)]


@pytest.mark.parametrize("name", LOGS)
def test_every_log_of_one_chat_gives_the_same_message(name, tmp_path):
    (message,) = read(LOGS[name])
    assert (message.text, message.prompt) == (ANSWER, QUESTION)
    assert [(turn.role, turn.content) for turn in message.history] == EARLIER
    (result,) = message.evidence
    assert (result.title, json.loads(result.text)) == ("ferries (pier: North)", RESULT)
    assert message.metadata.items() >= {"model": "m", "prompt_version": "v2"}.items()
    assert message.metadata["format"] == name.split()[0]
    assert message.created_at == (None if name in ("anthropic", "gemini") else TIME)
    for words in (SYSTEM, EARLIER[0][1], QUESTION, ANSWER, RESULT["last"], "--key"):
        assert words not in json.dumps(message.metadata)  # Results repeat it.

    (with_system,) = read(LOGS[name], system_prompt_as_evidence=True)
    assert with_system.evidence == [result, Passage(id="system", text=SYSTEM)]
    (tmp_path / "log.json").write_text(json.dumps(LOGS[name], indent=2))
    (from_file,) = entries(tmp_path / "log.json")
    assert from_file.model_copy(update={"id": message.id}) == message
    if name.startswith("otel"):
        assert read(as_protobuf(LOGS[name])) == [message]
        assert message.metadata.items() >= {"trace_id": TRACE, "span_id": SPAN}.items()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("anthropic", ["request", "response", "metadata"]),
        ("litellm", ["messages", "response", "metadata"]),
        ("langfuse", ["input", "output", "metadata"]),
    ],
)
def test_json_may_be_held_in_strings(name, fields):
    log = LOGS[name]
    assert read(log | {field: json.dumps(log[field]) for field in fields}) == read(log)


@pytest.mark.parametrize(
    "record",
    [
        completion({"audio": {"id": "a", "transcript": ANSWER}}),
        completion({"content": [{"type": "thinking", "thinking": [text(SIX)]}, text(ANSWER)]}),
        completion(f"<reasoning>{SIX}</reasoning>{ANSWER}"),
        completion(f" <thinking>{SIX}</thinking>\n<thought>\n{SIX}</thought> {ANSWER}"),
        completion(json.dumps({"answer_with_citations": ANSWER, "citations": [SIX]})),
        completion(json.dumps({"questions": [{"asked": QUESTION, "answer": ANSWER}]})),
        gemini({"text": ANSWER}, finishReason=1),
        gemini({"text": CUT}, finishReason=2),
        traces(span({"gen_ai.prompt": QUESTION, "gen_ai.completion": ANSWER})),
        trace(ANSWER, observations=[langfuse(SIX, type="SPAN")]),
        trace({"answer": ANSWER, "messages": [{"type": "human", "content": QUESTION}]}),
        completion(f"{SIX} No, wait.\n</think>\n\n{ANSWER}"),
        completion(json.dumps({"reasoning": SIX, "answer": ANSWER, "mood": "calm", "sure": 0.9})),
        completion(f"```json\n{json.dumps({'points': [ANSWER], 'sources': [SIX]})}\n```"),
        ended(completion(CUT), "length"),
        ended(completion(ANSWER), "length"),
        ended(completion(f"{ANSWER} It costs 3."), "content_filter"),
        ended(completion(json.dumps({"answer": CUT})[:-2]), "length"),
        response(output_message(CUT)) | {"status": "incomplete"},
        anthropic({"type": "reasoning_text", "text": SIX}, {"type": "new_text", "text": ANSWER}),
        anthropic(text(CUT), stop_reason="max_tokens"),
        {"custom_id": "x", "result": {"type": "succeeded", "message": anthropic(text(ANSWER))}},
        asked({"role": "assistant", "content": ANSWER[:8]}, answer=anthropic(text(ANSWER[8:]))),
        gemini({"text": CUT}, finishReason="MAX_TOKENS"),
        {"candidates": [{"finish_reason": "STOP", "content": {"parts": [{"text": ANSWER}]}}]},
        {
            "response": [
                gemini({"text": ANSWER[:6]}, finishReason=None),
                gemini({"text": ANSWER[6:]}),
            ]
        },
        {"model": "m", "response": CUT, "done": True, "done_reason": "length", "context": [1, 2]},
        {"response": [ollama(ANSWER[:6], done=False), ollama(ANSWER[6:], done=False), ollama("")]},
        {"response": anthropic_stream(CUT)[:-2]},
        {"response": [{"choices": [{"index": 0, "delta": {"content": c}}]} for c in CUT]},
        converse({"text": ANSWER}),
        bedrock({}, [{"contentBlockDelta": {"delta": {"text": CUT}}}]),
        bedrock({}, {"results": [{"outputText": CUT, "completionReason": "LENGTH"}]}),
        bedrock({}, {"generation": ANSWER, "stop_reason": "stop"}),
        bedrock({}, {"outputs": [{"text": ANSWER, "stop_reason": "stop"}]}),
        bedrock({}, [{"completion": ANSWER[:6]}, {"completion": ANSWER[6:], "stop_reason": "x"}]),
        bedrock({}, completion(ANSWER)),
        litellm(anthropic(text(ANSWER)), call_type="anthropic_messages"),
        langfuse(ANSWER),
        langfuse({"answer": ANSWER}),
        langfuse([text(ANSWER)]),
        langfuse(completion(ANSWER)),
        trace(ANSWER, input=QUESTION),
        chat_span(CUT, **{"gen_ai.response.finish_reasons": ["length"]}),
        {
            "span_id": "s",
            "attributes": {"gen_ai.output.messages": [user(text(ANSWER)) | {"role": "assistant"}]},
        },
    ],
)
def test_only_the_answers_whole_sentences_are_read(record):
    assert [message.text for message in read(record)] == [ANSWER]


@pytest.mark.parametrize(
    "words",
    [
        "The </think> tag ends it.",
        "Write:\n```\n<thinking>\n```\nThen go on.",
        "[1] Paris is big.",
        '{"a": 1} is JSON.',
        "Paris",
    ],
)
def test_other_text_is_left_as_it_is(words):
    assert read(completion(words))[0].text == words


@given(st.lists(st.text("aA. \n", max_size=4), max_size=6))
def test_a_stream_gives_what_its_whole_reply_does_wherever_it_was_cut(pieces):
    assert read({"response": anthropic_stream(*pieces)}) == read(anthropic(text("".join(pieces))))


def test_a_time_may_be_in_milliseconds_and_otlp_may_have_unknown_fields():
    assert read(litellm(completion(ANSWER), startTime=1777629600000))[0].created_at == TIME
    answer = chat_span(ANSWER)
    answer["attributes"][-1]["value"]["addedLater"] = 1
    assert read(traces(answer))[0].text == ANSWER


def test_thinking_between_tool_calls_is_left_out():
    call = {"type": "tool_use", "id": "c", "name": "n", "input": {}}
    reply = anthropic(text("I will look."), call, text(f"<thinking>{SIX}</thinking>{ANSWER}"))
    assert read(reply)[0].text == f"I will look.\n\n{ANSWER}"


def test_the_items_of_a_response_in_langfuse_are_no_unfinished_stream():
    words = "It is open. A ticket costs 30."
    item = output_message(words) | {"role": "assistant", "status": "completed"}
    assert read(langfuse([{"type": "reasoning", "summary": []}, item]))[0].text == words


@pytest.mark.parametrize(
    "output",
    [
        {"input": QUESTION, "context": [{"page_content": SIX}], "answer": ANSWER},
        {"query": QUESTION, "source_documents": [{"page_content": SIX}], "result": ANSWER},
        {
            "messages": [
                {"type": "system", "content": SYSTEM},
                {"type": "human", "content": QUESTION},
                {"type": "tool", "content": SIX, "tool_call_id": "c1"},
                {"type": "ai", "content": ANSWER},
            ]
        },
    ],
)
def test_what_a_chain_was_given_is_no_part_of_its_answer(output):
    (message,) = read(trace(output, input={"query": QUESTION}))
    assert (message.text, message.prompt, message.metadata["trace_id"]) == (ANSWER, QUESTION, TRACE)
    assert [passage.text for passage in message.evidence] == [SIX]


def test_a_tools_definition_and_a_models_own_words_are_no_context():
    offered = {"role": "tool", "content": {"name": "ferries", "parameters": {}}}
    output = {"answer": ANSWER, "contexts": ["Invented."]}
    assert read(langfuse(output, input=[user(text(QUESTION)), offered]))[0].evidence is None


def test_a_quote_from_an_unread_file_is_context_beside_other_context():
    cited = anthropic(text(ANSWER) | {"citations": [{"type": "page_location", "cited_text": SIX}]})
    chat = [{"role": "system", "content": SYSTEM}, {"role": "tool", "content": "No delays."}]
    (message,) = read(asked(*chat, answer=cited), system_prompt_as_evidence=True)
    assert [passage.text for passage in message.evidence] == ["No delays.", SIX, SYSTEM]


def test_text_blocks_do_not_run_together():
    call = {"type": "tool_use", "id": "c", "name": "n", "input": {}}
    (message,) = read(anthropic(text("Let me look"), call, text("Found."), text("It is late.")))
    assert message.text == "Let me look\n\nFound.\nIt is late."


@pytest.mark.parametrize(
    ("record", "why"),
    [
        (ended(completion("It opened in 19"), "length"), Skip.TRUNCATED),
        (ended(completion("<think>It is late. Or"), "length"), Skip.TRUNCATED),
        (ended(completion({}), "content_filter"), Skip.REFUSAL),
        (completion('{"mood": "calm"}'), Skip.NOT_AN_ANSWER),
        ({"custom_id": "x", "response": None, "error": {"code": "expired"}}, Skip.FAILED_CALL),
        ({"custom_id": "x", "response": {"status_code": 400, "body": {}}}, Skip.FAILED_CALL),
        ({"custom_id": "x", "result": {"type": "expired"}}, Skip.FAILED_CALL),
        ({"type": "error", "error": {"type": "overloaded_error"}}, Skip.FAILED_CALL),
        (response() | {"status": "failed"}, Skip.FAILED_CALL),
        (anthropic({"type": "tool_use", "id": "c", "name": "n", "input": {}}), Skip.TOOL_CALL),
        (anthropic(stop_reason="refusal"), Skip.REFUSAL),
        *((event, Skip.STREAMED_CHUNK) for event in anthropic_stream(ANSWER)),
        (gemini({"functionCall": {"name": "n"}}), Skip.TOOL_CALL),
        (gemini(finishReason="SAFETY"), Skip.REFUSAL),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, Skip.REFUSAL),
        (gemini({"text": "The last"}, finishReason=None), Skip.STREAMED_CHUNK),
        (b"data: " + encoded(gemini({"text": "at 9 pm."})), Skip.STREAMED_CHUNK),
        (ollama("The last", done=False), Skip.STREAMED_CHUNK),
        (ollama("", tool_calls=[{"function": {"name": "n", "arguments": {}}}]), Skip.TOOL_CALL),
        (converse({"text": "Blocked."}, stop_reason="guardrail_intervened"), Skip.REFUSAL),
        (bedrock({}, None) | {"errorCode": "ThrottlingException"}, Skip.FAILED_CALL),
        (bedrock({}, None), Skip.NOT_LOGGED),
        (bedrock({"inputText": "a"}, {"embedding": [0.1]}), Skip.NOT_AN_ANSWER),
        (litellm({}, status="failure"), Skip.FAILED_CALL),
        (litellm({"object": "list", "data": []}, call_type="aembedding"), Skip.NOT_AN_ANSWER),
        (litellm(completion("redacted-by-litellm")), Skip.NOT_LOGGED),
        (langfuse(ANSWER, type="SPAN"), Skip.NOT_AN_ANSWER),
        (langfuse("It timed out.", level="ERROR"), Skip.FAILED_CALL),
        (langfuse(None), Skip.NOT_LOGGED),
        (traces(span({"gen_ai.operation.name": "chat"})), Skip.NOT_LOGGED),
        (traces(span({"gen_ai.operation.name": "chat"}, status={"code": 2})), Skip.FAILED_CALL),
        (traces(span({"gen_ai.response.finish_reasons": ["stop"]})), Skip.NOT_LOGGED),
        (logs(log_event("gen_ai.choice", {"message": {"role": "assistant"}})), Skip.NOT_LOGGED),
        (as_protobuf(logs(log_event("app.started", "Ready."))), Skip.NOT_AN_ANSWER),
    ],
)
def test_a_call_with_no_answer_says_why(record, why):
    assert read(record) is why


def test_geminis_last_chunk_is_skipped_like_those_before_it(tmp_path):
    first, last = gemini({"text": ANSWER[:6]}, finishReason=None), gemini({"text": ANSWER[6:]})
    other, whole = gemini({"text": SIX}) | {"responseId": "g2"}, gemini({"text": ANSWER})
    records = [encoded(record) for record in (first, other, last, whole)]
    (tmp_path / "log.jsonl").write_bytes(b"\n".join(records))
    streams, settings = Streams(), RecordSettings()
    in_kafka = [read_record(r, None, (), settings, position="p", streams=streams) for r in records]
    in_file = [e if isinstance(e, Skip) else [e] for e in entries(tmp_path / "log.jsonl")]
    for found in (in_kafka, in_file):
        texts = [each if isinstance(each, Skip) else each[0].text for each in found]
        assert texts == [Skip.STREAMED_CHUNK, SIX, Skip.STREAMED_CHUNK, ANSWER]


def test_geminis_whole_answer_is_read_after_only_its_middle_chunk():
    middle, whole = gemini({"text": ANSWER[6:12]}, finishReason=None), gemini({"text": ANSWER})
    streams = Streams()
    for record in (middle, whole):
        found = read_record(
            encoded(record), None, (), RecordSettings(), position="p", streams=streams
        )
    assert [message.text for message in found] == [ANSWER]


def test_geminis_last_chunk_is_known_alone_by_its_token_count():
    def counted(*parts, answer, thoughts=0):
        usage = {"promptTokenCount": 9, "totalTokenCount": 309, "candidatesTokenCount": answer}
        return gemini(*parts) | {"usageMetadata": usage | {"thoughtsTokenCount": thoughts}}

    last = counted({"text": ANSWER[6:]}, answer=300)
    assert read(last) is Skip.STREAMED_CHUNK
    for whole in (
        {"response": [gemini({"text": ANSWER[:6]}, finishReason=None), last]},
        counted({"text": ANSWER}, answer=10, thoughts=290),
        counted({"text": ANSWER}, answer=300, thoughts=290),
        counted({"text": ANSWER}, {"inlineData": {"mimeType": "image/png"}}, answer=300),
    ):
        assert [message.text for message in read(whole)] == [ANSWER]


def test_each_candidate_is_a_message_and_a_batchs_id_is_the_callers():
    two = gemini({"text": "a"})
    two["candidates"] += gemini({"text": "b"})["candidates"]
    assert [(m.id, m.text) for m in read(two)] == [("g1:0", "a"), ("g1:1", "b")]
    (message,) = read(
        {"id": "batch_req_1", "custom_id": "x", "response": {"body": completion("a")}}
    )
    assert (message.id, message.metadata["response_id"]) == ("x", "chatcmpl-1")


CITED = {"type": "char_location", "cited_text": SIX, "document_title": "Times"}
PLAIN = {"type": "text", "media_type": "text/plain", "data": SIX}
FILE = {"name": "Times", "format": "txt", "source": {"bytes": b64encode(SIX.encode()).decode()}}
GROUNDED = {"groundingChunks": [{"retrievedContext": {"title": "Times", "text": SIX}}]}
SEARCHED = {
    "vector_store_search_response": {"data": [{"filename": "Times", "content": [text(SIX)]}]}
}
DOCUMENTS = [{"page_content": SIX, "metadata": {"title": "Times"}}]


@pytest.mark.parametrize(
    "record",
    [
        completion(
            {"content": ANSWER, "context": {"citations": [{"title": "Times", "content": SIX}]}}
        ),
        anthropic(text(ANSWER) | {"citations": [CITED]}),
        asked(
            user({"type": "document", "title": "Times", "source": PLAIN}, text(QUESTION)),
            answer=anthropic(text(ANSWER) | {"citations": [CITED | {"cited_text": SIX[4:]}]}),
        ),
        asked(
            user({"type": "search_result", "title": "Times", "source": "s", "content": [text(SIX)]})
        ),
        gemini({"text": ANSWER}, groundingMetadata=GROUNDED),
        bedrock({"messages": [user({"document": FILE})]}, converse({"text": ANSWER})),
        bedrock(
            {"message": QUESTION, "documents": [{"title": "Times", "snippet": SIX}]},
            {"text": ANSWER},
        ),
        litellm(
            completion(ANSWER), messages=[], metadata={"vector_store_request_metadata": [SEARCHED]}
        ),
        langfuse(ANSWER, input={"question": QUESTION, "context": DOCUMENTS}),
        {
            "id": TRACE,
            "output": ANSWER,
            "public": False,
            "observations": [langfuse(DOCUMENTS, type="RETRIEVER"), langfuse(ANSWER, input=None)],
        },
        traces(span({"gen_ai.retrieval.documents": json.dumps(DOCUMENTS)}), chat_span(ANSWER)),
        {"contexts": DOCUMENTS, "response": completion(ANSWER)},
        asked(user(text(QUESTION))) | {"context": DOCUMENTS},
    ],
)
def test_retrieved_documents_are_the_context(record):
    (message,) = read(record)
    assert [(passage.title, passage.text) for passage in message.evidence] == [("Times", SIX)]
    assert SIX not in json.dumps(message.metadata)


def test_context_that_is_not_logged_differs_from_a_search_that_found_nothing():
    web = {"groundingChunks": [{"web": {"uri": "https://ferries.example", "title": "Times"}}]}
    assert read(gemini({"text": ANSWER}, groundingMetadata=web))[0].evidence is None
    for of_a_logger in ("ChatService", []):
        assert read(asked(user(text(QUESTION))) | {"context": of_a_logger})[0].evidence is None
    ids_only = span({"gen_ai.retrieval.documents": json.dumps([{"id": "d1", "score": 1}])})
    assert read(traces(ids_only, chat_span(ANSWER)))[0].evidence is None
    assert read(completion({"content": ANSWER, "context": {"citations": []}}))[0].evidence == []


def test_a_result_gets_its_own_calls_arguments_but_never_its_query():
    calls = [{"city": "Oslo", "query": ANSWER}, {"city": "Rome", "note": "a" * 99}]
    turns = [
        {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "w", "arguments": a}} for a in calls],
        },
        {"role": "tool", "tool_name": "w", "content": [{"type": "text", "celsius": 3}]},
        {"role": "tool", "tool_name": "w", "content": "No station.", "status": "error"},
    ]
    assert read(asked(*turns))[0].evidence == [
        Passage(title="w (city: Oslo)", text='[{"type": "text", "celsius": 3}]'),
        Passage(title="w (city: Rome), failed", text="No station."),
    ]


@pytest.mark.parametrize(("size", "kept"), [(3, 100), (30_000, 3)])
def test_a_long_chat_keeps_its_latest_turns(size, kept):
    turns = [user(text(str(number).zfill(size))) for number in range(150)]
    (message,) = read(asked(*turns, user(text(QUESTION))))
    assert [int(turn.content[-3:]) for turn in message.history] == list(range(150 - kept, 150))


def test_context_past_the_limit_is_refused_and_never_cut():
    with pytest.raises(LimitExceeded, match="500,000") as refused:
        read(asked({"role": "tool", "content": "a" * 500_001}))
    assert refused.value.message_ids == ("chatcmpl-1",)


def test_a_traces_documents_count_for_each_of_its_answers():
    found = span({"gen_ai.retrieval.documents": json.dumps([{"text": "a"}] * 1001)})
    with pytest.raises(LimitExceeded, match="the limit is 100,000"):
        read(traces(found, *[chat_span(ANSWER)] * 100))


def test_a_gateways_own_records_stay_out_of_the_metadata():
    proxy = {"user_api_key_hash": "x", "requester_ip_address": "x", "user_api_key_alias": "desk"}
    proxy["requester_metadata"] = {"headers": {"authorization": "x"}, "team": "a"}
    (message,) = read(litellm(completion(ANSWER), metadata=proxy))
    assert "x" not in message.metadata.values() and "headers" not in message.metadata
    assert (message.metadata["user_api_key_alias"], message.metadata["team"]) == ("desk", "a")
    (message,) = read(langfuse(ANSWER, metadata={"attributes": {"input": QUESTION}}))
    assert QUESTION not in json.dumps(message.metadata)


LEAKS = {
    "systemPrompt": "Zanzibar is secret.",
    "gen_ai.prompt.variable.city": "In Zanzibar",
    "agent.llm_request": '{"contents":"Zanzibar"}',
    "x-api-key": "Zanzibar",
    "app": {"accessToken": "Zanzibar", "steps": [{"password": "Zanzibar"}]},
    "headers": {"x-tenant": "Zanzibar"},
    "upstream": "sk-proj-ZanzibarZanzibar",
    "auth": ["Bearer ZanzibarZanzibar"],
    "database": "postgres://app:Zanzibar@db/answers",
    "note": "Asked: Is Zanzibar far?",
    "seen": ["Zanzibar is near."],
}
LABELS = {"prompt": "v7", "gen_ai.prompt.name": "Ferry desk", "team": "Port and piers"}
LABELS |= {"max_tokens": 9, "trace_id": TRACE, "job": "task-0123456789abcdef"}
LABELS |= {"page": "https://a.example:8443/@ann"}
CHAT = [user(text("Is Zanzibar far?")), {"role": "tool", "content": "Zanzibar is near."}]


@pytest.mark.parametrize(
    "record",
    [
        asked(*CHAT) | {"metadata": LEAKS | LABELS},
        langfuse(ANSWER, input=CHAT, metadata=LEAKS | LABELS),
        litellm(
            completion(ANSWER),
            messages=CHAT,
            metadata={"routing_decision": {"signals": ["Zanzibar"]}} | LEAKS | LABELS,
        ),
        traces(chat_span(ANSWER, **LEAKS, **LABELS, **{"gen_ai.input.messages": CHAT})),
    ],
)
def test_metadata_keeps_its_labels_and_no_secret_or_words_of_the_chat(record):
    (message,) = read(record)
    assert message.metadata.items() >= LABELS.items()
    assert "Zanzibar" not in json.dumps(message.metadata)


def test_a_question_of_one_word_is_no_label():
    record = asked(user(text("Zanzibar"))) | {"metadata": {"query": "Zanzibar"}}
    assert "query" not in read(record)[0].metadata


def test_an_applications_log_may_name_its_trace():
    ids = {"trace_id": TRACE, "span_id": SPAN}
    assert read(asked() | ids)[0].metadata.items() >= ids.items()


def test_a_post_or_a_delete_with_a_logs_fields_is_no_log():
    traced = {"id": "1", "span_id": SPAN, "attributes": {"colour": "red"}}
    assert read(traced | {"Text": ANSWER}) == [Message(id="1", text=ANSWER)]
    assert read(traced | {"deleted": True}) == [Message(id="1", deleted=True)]
    event = {"id": "1", "type": "EVENT", "traceId": TRACE, "body": ANSWER, "public": False}
    assert read(event, text_field="body") == [Message(id="1", deleted=True)]


@both_encodings
def test_a_private_span_covers_its_trace_and_no_other(encode):
    other = chat_span(ANSWER, "12" * 8, **{"langfuse.trace.public": False}) | {"traceId": "34" * 16}
    batch = read(encode(traces(span({"app.is_private": True}, "ef" * 8), chat_span(ANSWER), other)))
    assert [message.deleted for message in batch] == [True, False]


@both_encodings
def test_a_record_of_too_many_spans_is_refused(encode, monkeypatch):
    monkeypatch.setattr("factstream_producers.readers.llm.otlp.MAX_SPANS", 2)
    with pytest.raises(LimitExceeded, match="3 spans"):
        read(encode(traces(*[chat_span(ANSWER)] * 3)))


@pytest.mark.parametrize(
    "record",
    [
        LOGS["openai"] | {"private": True},
        {"request": {"private": True, "body": {"model": "m"}}, "response": completion(ANSWER)},
        {"response": completion(ANSWER) | {"visibility": "private"}},
        bedrock({"metadata": {"private": True}}, converse({"text": ANSWER})),
        litellm(completion(ANSWER), proxy_server_request={"private": True}),
        langfuse(ANSWER, input={"question": QUESTION, "private": True}),
        trace("a", observations=[langfuse([SIX], type="RETRIEVER", private=1), langfuse(ANSWER)]),
        {"request": {"private": True}, "response": completion(ANSWER)},
        {"request": {"metadata": {"visibility": "team"}}, "response": completion(ANSWER)},
        LOGS["bedrock converse"] | {"requestMetadata": {"private": "true"}},
        {"data": [langfuse(ANSWER, private=True)], "meta": {}},
        langfuse(ANSWER, metadata='{"public": false}'),
        {
            "data": [
                {"htmlPath": "/", "output": "a", "private": 1, "observations": [langfuse("a")]}
            ],
            "meta": {},
        },
        as_protobuf(traces(chat_span(ANSWER, private=True))),
    ],
)
def test_a_private_call_leaves_only_its_id(record):
    (message,) = read(record)
    assert message == Message(id=message.id, deleted=True)


@both_encodings
@pytest.mark.parametrize(
    ("mark", "is_private"),
    [({"private": True}, True), ({"visibility": "team"}, True), ({"private": False}, False)],
)
def test_a_private_span_is_found_in_the_bytes_of_a_dead_letter(encode, mark, is_private):
    assert holds_private_post(encode(traces(chat_span(ANSWER, **mark)))) is is_private


@both_encodings
def test_each_span_of_a_record_has_its_own_end(encode):
    agent = {"gen_ai.operation.name": "invoke_agent"}
    same_id = {"gen_ai.response.id": "r1"}
    batch = read(
        encode(
            traces(
                chat_span("a", **same_id),
                span({"http.route": "/chat"}),
                span({"gen_ai.output.messages": '[{"role": "assistant", "par'}),
                chat_span("b", "ef" * 8, **same_id),
                chat_span("b", "12" * 8, **agent),
            )
        )
    )
    assert [(m.id, m.text, m.metadata["service.name"]) for m in batch] == [
        ("r1", "a", "desk"),
        ("r1#1", "b", "desk"),
    ]
    other, broken, repeat = batch.left_out
    assert (other, repeat) == (Skip.NOT_AN_ANSWER, Skip.REPEAT)
    assert "LENGTH_LIMIT" in str(broken) and broken.message_ids == (f"{TRACE}/{SPAN}",)


def test_a_file_of_protobuf_holds_one_export_or_many_after_their_lengths(tmp_path):
    export = as_protobuf(traces(span({}), chat_span(ANSWER)))
    path, framed = tmp_path / "spans.pb", len(export).to_bytes(4) + export
    for content, times in [(export, 1), (framed * 2, 2)]:
        path.write_bytes(content)
        assert entries(path) == [Skip.NOT_AN_ANSWER, *read(export)] * times
    path.write_bytes(framed[:-1])
    with pytest.raises(InputError, match="damaged"):
        entries(path)


def test_a_table_from_langfuse_is_read_once_its_output_is_named(tmp_path):
    row = {k: v if isinstance(v, str) else json.dumps(v) for k, v in LOGS["langfuse"].items()}
    with (tmp_path / "a.csv").open("w", newline="") as table:
        csv.writer(table).writerows([row, row.values()])
    assert entries(tmp_path / "a.csv", text_field="output") == read(LOGS["langfuse"])
