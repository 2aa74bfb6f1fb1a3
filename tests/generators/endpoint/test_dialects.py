"""Servers differ in the fields and messages that they take."""

import pytest

from evalsite.corpus.model import Act, Dialogue, Example, Response, Turn
from evalsite.errors import InputError
from generators.settings import Decoding, Prompt, Settings
from tests.generators.endpoint.asking import questions, refusal, served
from tests.support.served import completion, repeat


def test_a_strict_server_is_asked_with_only_the_fields_that_it_knows(chat_server):
    def strict(request):
        if "top_k" in request:
            return 400, {"error": {"message": "Unrecognized request argument supplied: top_k"}}
        if "max_tokens" in request:
            said = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return 400, {"error": {"message": said}}
        return repeat(request)

    chat_server.answer = strict
    assert len(served(chat_server, concurrency=1).respond(questions(3))) == 3
    assert [r.get("max_completion_tokens") for r in chat_server.requests] == [None] * 2 + [512] * 3


@pytest.mark.parametrize(("own_route", "text"), [(True, "Whole"), (False, "Shortened")])
def test_ollama_is_asked_by_the_route_that_shortens_nothing_in_silence(
    chat_server, own_route, text
):
    def ollama(request):
        if request.get("truncate") is False and request["options"]["repeat_penalty"] == 1:
            return 200, {"message": {"content": "Whole"}, "done": True, "done_reason": "stop"}
        return 200, completion("Shortened")[1] | {"system_fingerprint": "fp_ollama"}

    chat_server.answer = ollama
    chat_server.routes += ["/api/chat"] * own_route
    assert served(chat_server).respond(questions(9)) == [Response(text)] * 9


def gemini(request):
    known = {"model", "messages", "stream", "max_tokens", "temperature", "top_p"}
    if unknown := sorted(request.keys() - known):
        said = (f'Invalid JSON payload received. Unknown name "{name}".' for name in unknown)
        return 400, [refusal("\n".join(said), code=400)[1]]
    return repeat(request)


def claude(request):
    if {"temperature", "top_p"} <= request.keys():
        return refusal("`temperature` and `top_p` cannot both be specified for this model.")
    if not all(message["content"] for message in request["messages"]):
        return refusal("messages.0: all messages must have non-empty content")
    return repeat(request)


def gpt5(request):
    if "top_k" in request:
        return refusal("Unknown parameter: 'top_k'.")
    if "max_tokens" in request:
        return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if request.get("temperature", 1) != 1:
        return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    if "top_p" in request:
        return refusal("Unsupported parameter: 'top_p' is not supported with this model.")
    return repeat(request)


@pytest.mark.parametrize(
    ("maker", "kept", "note"),
    [
        (gemini, {"temperature", "top_p"}, ""),
        (claude, {"temperature", "seed"}, ""),
        (gpt5, {"seed"}, "it sampled these responses"),
    ],
)
def test_a_default_run_works_and_says_if_it_was_not_greedy(chat_server, maker, kept, note):
    chat_server.answer, generator = maker, served(chat_server)
    assert [r.text for r in generator.respond(questions(9))] == [
        f"You said: q{n}" for n in range(9)
    ]
    assert chat_server.requests[-1].keys() & {"temperature", "top_p", "seed"} == kept
    assert [note in said for said in generator.notes()] == [True] * bool(note)


def test_a_sampling_setting_that_somebody_chose_is_never_dropped(chat_server):
    chat_server.answer = claude
    served(chat_server, Settings(Decoding("sample", top_p=0.9))).respond(questions(1))
    assert chat_server.requests[-1]["top_p"] == 0.9
    chat_server.answer = gpt5
    with pytest.raises(InputError, match="'temperature' does not support"):
        served(chat_server, Settings(Decoding("sample", temperature=0.7))).respond(questions(1))


def test_a_server_that_takes_no_empty_message_gets_the_acts_from_the_user(chat_server):
    chat_server.answer = claude
    told = Dialogue("a", (Turn("system", "Hi", (Act("greet"),)),))
    untold = Dialogue("b", (Turn("user", "Hi"), Turn("system", "Hello"), Turn("system", "More")))
    responses = served(chat_server).respond([Example(told, 0), Example(untold, 2)])
    expected = ["You said: In your next reply, express: greet()", "You said: ..."]
    assert [response.text for response in responses] == expected


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 4 tokens. However, you requested 9 tokens.",
        "the prompt is longer than the context length currently available to the model",
        "prompt is too long: 9 tokens > 4 maximum",
        "input length and `max_tokens` exceed context limit: 9 + 512 > 4",
        "The input token count (9) exceeds the maximum number of tokens allowed (4).",
        "request (9 tokens) exceeds the available context size (4 tokens), try increasing it",
    ],
)
def test_too_long_an_input_loses_its_oldest_turns_and_is_counted(chat_server, complaint):
    def narrow(request):
        fits = sum(message["content"].count("turn") for message in request["messages"]) <= 3
        return repeat(request) if fits else (400, {"error": {"message": complaint}})

    chat_server.answer = narrow
    turns = tuple(Turn(["user", "system"][n % 2], f"turn {n}") for n in range(8))
    short, *_, long = Dialogue("d", turns).examples()
    responses = served(chat_server, concurrency=1).respond([short, long])
    assert [response.truncated for response in responses] == [False, True]
    kept = [message["content"] for message in chat_server.requests[-1]["messages"]]
    assert kept == ["turn 4", "turn 5", "turn 6"]
    assert len(chat_server.paid) == 2


def test_a_model_without_a_system_role_gets_the_instruction_from_the_user(chat_server):
    def strict(request):
        if request["messages"][0]["role"] == "system":
            return 400, {"error": {"message": "System role not supported"}}
        return repeat(request)

    chat_server.answer = strict
    generator = served(chat_server, Settings(prompt=Prompt("Be brief.")), concurrency=1)
    assert generator.respond(questions(3))[2].text == "You said: Be brief.\nq2"
    assert len(chat_server.requests) == 4
