"""What a client of `POST /pooling` relies on. Fields that a release adds are ignored."""

import base64
import json
import sys
import time

import pytest
from harness.model import END_OF_TEXT, encode
from harness.pooling import FILLER, MAX_MODEL_LEN, MODEL_NAME, serve

(START,) = encode(END_OF_TEXT)
HELLO, GOODBYE = encode("Hello there world"), encode("Goodbye")

# What leaving a field out means.
DEFAULTS = {
    "add_special_tokens": True,
    "cache_salt": None,
    "dimensions": None,
    "embed_dtype": "float32",
    "encoding_format": "float",
    "endianness": "native",
    "mm_processor_kwargs": None,
    "model": None,
    "priority": 0,
    "request_id": None,  # the server makes one up
    "task": None,
    "truncate_prompt_tokens": None,
    "truncation_side": None,
    "use_activation": None,
    "user": None,
}

# The tokens 2 and 3 pool to 2, FILLER, 3, FILLER. These are those numbers, big-endian.
PACKED = {
    "float32": "40000000 be99999a 40400000 be99999a",
    "float16": "4000 b4cd 4200 b4cd",
    "bfloat16": "4000 be9a 4040 be9a",
    "fp8_e4m3": "40 aa 44 aa",
    "fp8_e5m2": "40 b5 42 b5",
}


@pytest.fixture(scope="module")
def server():
    with serve("token_embed") as running:
        yield running


def ok(response):
    assert response.status_code == 200, response.text
    return response


def refusal(response):
    assert response.status_code == 400, response.text
    return response.json()["error"]["message"]


def pooled_tokens(response):
    return [[row[0] for row in item["data"]] for item in ok(response).json()["data"]]


def packed(dtype, endianness):
    order = sys.byteorder if endianness == "native" else endianness
    numbers = [bytes.fromhex(number) for number in PACKED[dtype].split()]
    return b"".join(number if order == "big" else number[::-1] for number in numbers)


def assert_holds(actual, **expected):
    assert {key: actual.get(key, "missing") for key in expected} == expected


@pytest.mark.parametrize(("field", "default"), DEFAULTS.items())
def test_default(server, field, default):
    properties = server.schemas["PoolingCompletionRequest"]["properties"]
    assert field in properties, f"{field} is no longer a field"
    actual = properties[field].get("default")
    assert actual == default, f"{field} defaults to {json.dumps(actual)}, not {json.dumps(default)}"


@pytest.mark.parametrize(
    ("prompts", "tokens"),
    [
        pytest.param("Hello there world", [[START, *HELLO]], id="text"),
        pytest.param(
            ["Hello there world", "Goodbye"], [[START, *HELLO], [START, *GOODBYE]], id="texts"
        ),
        pytest.param([5, 6, 7], [[5, 6, 7]], id="tokens"),
        pytest.param([[5, 6, 7], [8]], [[5, 6, 7], [8]], id="token-lists"),
    ],
)
def test_input_forms_and_their_usage(server, prompts, tokens):
    response = server.pool(input=prompts)
    assert pooled_tokens(response) == tokens
    count = sum(map(len, tokens))
    usage = response.json()["usage"]
    assert_holds(usage, prompt_tokens=count, total_tokens=count, completion_tokens=0)


def test_response_envelope(server):
    started = int(time.time())
    body = ok(server.pool(model=MODEL_NAME, input=[[2], [3]], request_id="mine")).json()
    assert_holds(body, object="list", model=MODEL_NAME)
    assert isinstance(body["id"], str) and body["id"]
    assert isinstance(body["created"], int) and body["created"] >= started
    assert [(item["index"], item["object"]) for item in body["data"]] == [
        (0, "pooling"),
        (1, "pooling"),
    ]


def test_token_task_gives_a_matrix(server):
    (item,) = ok(server.pool(input=[2, 3], task="token_embed")).json()["data"]
    assert item["data"] == [pytest.approx([2, FILLER]), pytest.approx([3, FILLER])]


def test_sequence_task_gives_a_vector():
    with serve("embed") as server:
        (item,) = ok(server.pool(input=[2, 3])).json()["data"]
    assert item["data"] == pytest.approx([3, FILLER])


@pytest.mark.parametrize("endianness", ["native", "big", "little"])
@pytest.mark.parametrize("dtype", PACKED)
class TestPackedEncodings:
    @pytest.fixture
    def pool(self, server, dtype, endianness):
        options = {"input": [[2, 3], [2]], "embed_dtype": dtype, "endianness": endianness}
        return lambda encoding: ok(server.pool(encoding_format=encoding, **options))

    @pytest.fixture
    def items(self, dtype, endianness):
        first = packed(dtype, endianness)
        return [first, first[: len(first) // 2]]

    def test_base64(self, pool, items):
        assert [base64.b64decode(item["data"]) for item in pool("base64").json()["data"]] == items

    def test_bytes(self, pool, items, dtype, endianness):
        response = pool("bytes")
        assert response.headers["content-type"] == "application/octet-stream"
        assert "metadata" in response.headers
        metadata = json.loads(response.headers["metadata"])
        assert metadata.keys() >= {"id", "created", "model", "data", "usage"}
        assert_holds(metadata["usage"], prompt_tokens=3, total_tokens=3)
        first, second = metadata["data"]
        assert_holds(first, index=0, shape=[2, 2], embed_dtype=dtype, endianness=endianness)
        assert_holds(second, index=1, shape=[1, 2], embed_dtype=dtype, endianness=endianness)
        assert [response.content[item["start"] : item["end"]] for item in (first, second)] == items

    def test_bytes_only(self, pool, items):
        response = pool("bytes_only")
        assert response.headers["content-type"] == "application/octet-stream"
        assert "metadata" not in response.headers
        assert response.content == b"".join(items)


def test_packing_defaults_to_native_float32(server):
    response = ok(server.pool(input=[2, 3], encoding_format="bytes_only"))
    assert response.content == packed("float32", "native")


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        pytest.param({"add_special_tokens": True}, [START, *HELLO], id="special"),
        pytest.param({"add_special_tokens": False}, HELLO, id="no-special"),
    ],
)
def test_special_tokens(server, options, tokens):
    assert pooled_tokens(server.pool(input="Hello there world", **options)) == [tokens]


@pytest.mark.parametrize(
    ("limit", "side", "kept"),
    [(3, "right", slice(3)), (3, "left", slice(-3, None)), (-1, "right", slice(MAX_MODEL_LEN))],
    ids=["right", "left", "to-the-models-length"],
)
def test_truncation(server, limit, side, kept):
    tokens = list(range(1, MAX_MODEL_LEN + 5))
    response = server.pool(input=tokens, truncate_prompt_tokens=limit, truncation_side=side)
    assert pooled_tokens(response) == [tokens[kept]]
    assert response.json()["usage"]["prompt_tokens"] == len(tokens[kept])


def test_long_input_is_refused_unless_truncated(server):
    assert str(MAX_MODEL_LEN) in refusal(server.pool(input=[1] * (MAX_MODEL_LEN + 1)))


@pytest.mark.parametrize("use_activation", [True, False])
def test_controls_reach_the_engine(server, use_activation):
    controls = {"priority": -2, "cache_salt": "salt", "use_activation": use_activation}
    ok(server.pool(input="Goodbye", user="someone", mm_processor_kwargs={}, **controls))
    (request,) = server.engine_requests
    assert (request.priority, request.cache_salt) == (-2, "salt")
    assert request.pooling_params.use_activation is use_activation


def test_unknown_fields_are_ignored(server):
    assert pooled_tokens(server.pool(input=[2], extension={"trace": True})) == [[2]]


@pytest.mark.parametrize(
    "option",
    [
        {"dimensions": 1},
        {"encoding_format": "morse"},
        {"embed_dtype": "decimal"},
        {"endianness": "middle"},
        {"truncate_prompt_tokens": -2},
        {"task": "classify"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_refused_by_name(server, option):
    (field,) = option
    assert field in refusal(server.pool(input=[2], **option))
    assert server.engine_requests == []


def test_input_is_required(server):
    assert "input" in refusal(server.pool(model=MODEL_NAME))


def test_unknown_model_is_not_found(server):
    assert server.pool(model="another", input=[2]).status_code == 404
