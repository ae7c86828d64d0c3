"""What a client of the native /generate route relies on.

Only the keys that a client reads are checked, so upstream is free to add others.
"""

import pytest
from harness.byte_model import LLAMA, write_model
from harness.exchange import Script, logprob_at
from packaging.version import Version
from patchkit_probe import target_version

if Version(target_version()) < Version("0.5.1"):
    from harness.server_0_4 import Server

    INCREMENTAL = {"stream_output": True}
else:
    from harness.server_0_5 import Server

    INCREMENTAL = {"incremental_streaming_output": True}

PROMPT = [11, 12, 13]
REPLY = "one two"
LOGPROB_CONTROLS = ("return_logprob", "top_logprobs_num", "logprob_start_len")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return Server(write_model(tmp_path_factory.mktemp("model"), LLAMA))


@pytest.fixture(scope="module")
def reply_ids(server):
    return server.tokenizer.encode(REPLY)


@pytest.fixture
def post(server, reply_ids):
    def post(abort_after=None, **fields):
        script = Script(reply_ids, abort_after=abort_after)
        return server.post("/generate", {"input_ids": PROMPT, **fields}, script, script)

    return post


@pytest.fixture(params=["whole", "streamed"])
def generate(request, post):
    """The response, or the last event of the stream, which has the same form."""
    stream = request.param == "streamed"

    def generate(**fields):
        exchange = post(**({"stream": True} if stream else {}), **fields)
        assert exchange.status == 200, exchange.text
        return exchange.events()[-1] if stream else exchange.json()

    return generate


def assert_holds(found, **expected):
    assert {key: found.get(key, "missing") for key in expected} == expected


def token_ids(logprobs):
    return [token for _, token, _ in logprobs]


def test_a_response_has_the_text_the_ids_and_their_counts(server, generate, reply_ids):
    response = generate()
    output_ids = [*reply_ids, server.tokenizer.eos_token_id]
    assert_holds(response, text=REPLY, output_ids=output_ids)
    assert_holds(
        response["meta_info"], prompt_tokens=len(PROMPT), completion_tokens=len(output_ids)
    )


def test_end_of_sequence_finishes_with_stop(server, generate):
    reason = generate()["meta_info"]["finish_reason"]
    assert_holds(reason, type="stop", matched=server.tokenizer.eos_token_id)


def test_a_stop_token_finishes_with_stop(generate, reply_ids):
    response = generate(sampling_params={"stop_token_ids": [reply_ids[2]]})
    assert_holds(response["meta_info"]["finish_reason"], type="stop", matched=reply_ids[2])


def test_a_stop_string_finishes_with_stop(generate):
    response = generate(sampling_params={"stop": "tw"})
    assert_holds(response["meta_info"]["finish_reason"], type="stop", matched="tw")


def test_the_token_limit_finishes_with_length(generate):
    response = generate(sampling_params={"max_new_tokens": 3})
    assert response["text"] == "one"
    assert_holds(response["meta_info"]["finish_reason"], type="length", length=3)


def test_an_abort_finishes_with_a_message(generate):
    reason = generate(abort_after=2)["meta_info"]["finish_reason"]
    assert reason["type"] == "abort"
    assert isinstance(reason.get("message"), str)
    assert reason["message"]


def test_only_the_last_event_of_a_stream_has_a_finish_reason(post):
    reasons = [event["meta_info"]["finish_reason"] for event in post(stream=True).events()]
    assert reasons[:-1] == [None] * len(REPLY)
    assert reasons[-1] is not None


@pytest.mark.parametrize("slow_reader", [False, True])
def test_an_incremental_stream_has_each_id_once(tmp_path, reply_ids, slow_reader):
    server = Server(write_model(tmp_path, LLAMA), **INCREMENTAL)
    script = Script(reply_ids, [1, 3, 2], slow_reader)
    so_far = []
    for event in server.post("/generate", {"input_ids": PROMPT, "stream": True}, script).events():
        so_far += event["output_ids"]
        assert event["meta_info"]["completion_tokens"] == len(so_far)
    assert so_far == [*reply_ids, server.tokenizer.eos_token_id]


def test_the_rid_comes_back_as_the_id(generate):
    assert generate(rid="mine")["meta_info"]["id"] == "mine"


def test_every_event_of_a_stream_has_the_rid(post):
    events = post(rid="mine", stream=True).events()
    assert {event["meta_info"]["id"] for event in events} == {"mine"}


def test_a_batch_keeps_its_rids_in_order(post):
    responses = post(input_ids=[PROMPT, PROMPT], rid=["b", "a"]).json()
    assert [response["meta_info"]["id"] for response in responses] == ["b", "a"]


def test_without_a_rid_each_request_gets_its_own_id(generate):
    first, second = (generate(**fields)["meta_info"]["id"] for fields in ({}, {"rid": None}))
    assert isinstance(first, str)
    assert isinstance(second, str)
    assert first != second


@pytest.mark.parametrize("controls", [{}, dict.fromkeys(LOGPROB_CONTROLS)], ids=["absent", "null"])
@pytest.mark.parametrize("prompts", [PROMPT, [PROMPT, PROMPT]], ids=["single", "batch"])
def test_the_logprob_defaults(post, controls, prompts):
    exchange = post(input_ids=prompts, **controls)
    assert exchange.status == 200, exchange.text
    received = {
        tuple(getattr(request, name) for name in LOGPROB_CONTROLS) for request in exchange.requests
    }
    assert received == {(False, 0, -1)}


def test_by_default_there_are_no_logprobs(generate):
    assert "output_token_logprobs" not in generate()["meta_info"]


def test_return_logprob_alone_covers_the_output_only(generate):
    response = generate(return_logprob=True, top_logprobs_num=None, logprob_start_len=None)
    meta = response["meta_info"]
    assert meta["output_token_logprobs"] == [
        [logprob_at(position), token, None] for position, token in enumerate(response["output_ids"])
    ]
    assert "output_top_logprobs" not in meta
    # The key is there, and some releases list the last prompt token in it, with no value.
    assert [value for value, _, _ in meta["input_token_logprobs"] if value is not None] == []


def test_top_logprobs_num_gives_that_many_at_each_position(generate):
    response = generate(return_logprob=True, top_logprobs_num=2)
    positions = response["meta_info"]["output_top_logprobs"]
    assert [token_ids(top) for top in positions] == [
        [token, token + 1] for token in response["output_ids"]
    ]


def test_logprob_start_len_covers_the_prompt_from_there(generate):
    meta = generate(return_logprob=True, logprob_start_len=1)["meta_info"]
    assert token_ids(meta["input_token_logprobs"]) == PROMPT[1:]


def test_an_unknown_field_is_ignored(generate):
    assert generate(no_such_field={"nested": True})["text"] == REPLY


def test_an_unknown_sampling_parameter_is_an_error(post):
    exchange = post(sampling_params={"no_such_parameter": 1})
    assert exchange.status >= 400
    assert exchange.requests == []
