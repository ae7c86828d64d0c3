"""How the output is cut into chunks never changes what the client reads."""

import random
from itertools import combinations, pairwise

import pytest
from harness.chat import Choice
from harness.exchange import Script
from harness.gpt_oss import encoding, tokens
from harness.harmony_chat import ANALYSIS, ANSWER, ANSWERED, FINAL, NEXT, TOOLS, ask, call

beyond_upstream = pytest.mark.beyond_upstream

WORDS = ["a", " stop", " st", "op", "\n", " 🦩", "鬱", " naïve", '{"k": 1}', " to=x", "<|", " "]


def random_text(rng):
    return "".join(rng.choices(WORDS, k=rng.randint(1, 5)))


def random_steps(rng):
    return [rng.choice([1, 1, 2, 3, 7]) for _ in range(80)]


def test_characters_that_span_tokens():
    assert len(tokens("🦩")) > 1
    output = f"{ANALYSIS}鬱?{NEXT}{FINAL}A 🦩!<|return|>"
    assert ask(output, stream=True) == ask(output) == Choice("A 🦩!", "鬱?")


def test_an_answer_that_the_scheduler_sends_in_parts():
    # Even without streaming, it sends what it has every 50 tokens.
    text = "word " * 120
    assert ask(f"{ANALYSIS}Hm.{NEXT}{FINAL}{text}<|return|>") == Choice(text, "Hm.")


@beyond_upstream
@pytest.mark.parametrize("size", [2, 3, 100])
def test_a_chunk_of_several_tokens_keeps_them_all(size):
    assert ask(Script(tokens(ANSWER), [size] * 20), stream=True) == ANSWERED


@beyond_upstream
def test_a_slow_reader_loses_nothing():
    assert ask(Script(tokens(ANSWER), slow_reader=True), stream=True) == ANSWERED


@beyond_upstream
def test_every_way_to_cut_a_character_and_a_stop_string():
    header, body = tokens(FINAL), tokens("é🦩 c d")
    assert ask(Script(header + body), stop="🦩 c") == Choice("é")
    # A cut can follow any token up to the last of the stop string.
    places = range(len(header), len(header + body) - 1)
    for count in range(len(places) + 1):
        for cuts in combinations(places, count):
            steps = [end - start for start, end in pairwise([0, *cuts, 100])]
            choice = ask(Script(header + body, steps), stop="🦩 c", stream=True)
            assert choice == Choice("é"), steps


@beyond_upstream
@pytest.mark.parametrize("seed", range(25))
def test_well_formed_output_reads_as_harmonys_own_parser_reads_it(seed):
    rng = random.Random(seed)
    headers = [ANALYSIS, FINAL, "<|channel|>commentary<|message|>", call("get_weather", "")]
    messages = [rng.choice(headers) + random_text(rng) for _ in range(rng.randint(1, 4))]
    written = tokens(NEXT.join(messages) + "<|return|>")

    reference = encoding().parse_messages_from_completion_tokens(written, _assistant())
    said = [(m.channel, m.content[0].text) for m in reference if m.recipient is None]
    calls = [(m.recipient.split(".")[1], m.content[0].text) for m in reference if m.recipient]
    expected = Choice(
        "\n".join(text for channel, text in said if channel != "analysis"),
        "\n".join(text for channel, text in said if channel == "analysis"),
        calls,
        "tool_calls" if calls else "stop",
    )
    assert ask(Script(written), tools=TOOLS) == expected
    assert ask(Script(written, random_steps(rng)), tools=TOOLS, stream=True) == expected


@beyond_upstream
@pytest.mark.parametrize("seed", range(50))
def test_any_tokens_in_any_chunks_read_as_they_do_whole(seed):
    rng = random.Random(seed)
    structure = [ANALYSIS, FINAL, NEXT, call("clock.now", ""), NEXT + FINAL, "<|channel|>"]
    written = tokens("".join(rng.choice(structure) + random_text(rng) for _ in range(4)))
    for _ in range(rng.randint(0, 3)):
        del written[rng.randrange(len(written))]
        written.insert(rng.randrange(len(written)), rng.randrange(201088))
    fields = {
        "tools": TOOLS,
        "stop": rng.sample([" stop", "op\n", "🦩鬱", "naïve a", "final"], rng.randint(0, 2)),
        "no_stop_trim": rng.random() < 0.2,
        "max_tokens": rng.randint(5, 80),
    }
    expected = ask(Script(written), **fields)
    assert not any("<|channel|>" in text for text in (expected.content, expected.reasoning))
    for script in (
        Script(written),
        Script(written, random_steps(rng)),
        Script(written, slow_reader=True),
    ):
        assert ask(script, stream=True, **fields) == expected


def _assistant():
    from openai_harmony import Role  # late, as another test checks what the server imports

    return Role.ASSISTANT
