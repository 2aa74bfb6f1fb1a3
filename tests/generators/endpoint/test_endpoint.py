"""What is asked, what counts as the response, and what is paid for."""

import threading
import time

import pytest

from evalsite.corpus.model import Act, Dialogue, Example, Response, Turn
from evalsite.corpus.outputs import read_outputs, write_outputs
from evalsite.errors import InputError
from generators.endpoint.generator import Endpoint
from generators.endpoint.response_cache import FileCache
from generators.settings import Decoding, Prompt, Settings
from tests.generators.endpoint.asking import in_turn, questions, served
from tests.support.served import KEY, ChatServer, completion, last_message, repeat


def test_the_request_holds_the_context_and_every_setting_but_no_reference(chat_server):
    turns = (Turn("user", "Hi"), Turn("system", "Hello"), Turn("user", "Two seats?"))
    last = Turn("system", "secret reference", (Act("offer", "time", ("7:30",)),))
    example = Example(Dialogue("d", (*turns, last), knowledge=(("Rialto", "area", "north"),)), 3)
    settings = Settings(Decoding(max_new_tokens=9), Prompt("Be brief."))

    assert served(chat_server, settings).respond([example]) == [Response("You said: Two seats?")]
    [request] = chat_server.requests
    assert 0 <= request.pop("seed") < 2**31
    briefing = "Be brief.\nKnowledge: Rialto | area | north\n"
    assert request == {
        "model": "tiny",
        "messages": [
            {
                "role": "system",
                "content": briefing + "In your next reply, express: offer(time=7:30)",
            },
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Hello"},
            {"role": "user", "content": "Two seats?"},
        ],
        "max_tokens": 9,
        "temperature": 0,
        "top_p": 1,
        "top_k": -1,
        "min_p": 0,
        "presence_penalty": 0,
        "frequency_penalty": 0,
        "repetition_penalty": 1,
        "repeat_penalty": 1,
        "stream": False,
    }
    assert chat_server.authorisations == [f"Bearer {KEY}"]


def test_equal_requests_are_paid_for_once_unless_they_are_samples(chat_server):
    twins = [Example(Dialogue(name, questions(1)[0].dialogue.turns), 1) for name in "ab"]
    assert len(served(chat_server).respond(twins)) == 2
    assert len(chat_server.paid) == 1

    sampler = served(chat_server, Settings(Decoding("sample", temperature=0.7)), concurrency=1)
    sampler.respond(twins)
    sampler.respond(twins[1:])
    first, second, alone = (request["seed"] for request in chat_server.requests[1:])
    assert first != second == alone
    assert chat_server.requests[-1]["temperature"] == 0.7


def test_it_keeps_exactly_its_limit_in_flight_and_the_order(chat_server):
    three = threading.Barrier(3, timeout=30)

    def slowly(request):
        three.wait()
        time.sleep(0.02 * (3 - int(last_message(request)[1:]) % 3))
        return repeat(request)

    chat_server.answer = slowly
    responses = served(chat_server, concurrency=3).respond(questions(12))
    assert [response.text for response in responses] == [f"You said: q{n}" for n in range(12)]
    assert chat_server.most_at_once == 3


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (completion(""), ""),
        (completion("<think>\nHmm\n</think>\n\nYes."), "Yes."),
        (completion([{"type": "text", "text": "Yes"}, {"type": "text", "text": "."}]), "Yes."),
        (completion("Hmm, the tag was in the prompt.</think> Yes."), "Yes."),
        (completion("<|channel|>analysis<|message|>Hmm<|channel|>final<|message|>Yes."), "Yes."),
        (completion(f"Your key is {KEY}"), "Your key is [key]"),
    ],
)
def test_what_counts_as_the_response(chat_server, answer, text):
    chat_server.answer = lambda request: answer
    assert served(chat_server).respond(questions(1)) == [Response(text)]


def test_a_response_that_was_cut_off_is_marked_also_when_it_comes_from_the_cache(
    chat_server, tmp_path
):
    chat_server.answer = in_turn(completion("Cut sh", "length"))
    for _ in range(2):
        generator = served(chat_server, cache=FileCache(tmp_path / "paid"))
        assert generator.respond(questions(1)) == [Response("Cut sh", cut_off=True)]
    assert [request["max_tokens"] for request in chat_server.requests] == [512]


def test_usage_counts_hidden_reasoning_and_outlasts_the_cache_and_the_file(chat_server, tmp_path):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 150}
    chat_server.answer = lambda request: (200, completion("Yes. User: no")[1] | {"usage": usage})
    settings = Settings(Decoding(stop=("User:",)))
    [first], [again] = (
        served(
            chat_server, settings, FileCache(tmp_path / "paid"), Endpoint, prices=(1, 4)
        ).respond(questions(1))
        for _ in range(2)
    )
    assert first == again and (first.text, first.usage.output_tokens) == ("Yes.", 50)
    assert first.usage.cost == pytest.approx(300e-6)
    with (tmp_path / "out.jsonl").open("wb") as file:
        write_outputs(file, questions(1), [first])
    assert read_outputs(tmp_path / "out.jsonl", questions(1)) == [first]


def test_answers_on_their_way_when_a_neighbour_fails_are_not_paid_for_again(chat_server, tmp_path):
    four = threading.Barrier(4, timeout=30)

    def first_fails(request):
        if len(chat_server.requests) <= 4:
            four.wait()
        if last_message(request) == "q0":
            return 409, {}
        time.sleep(0.5)
        return repeat(request)

    chat_server.answer = first_fails
    with pytest.raises(InputError, match="d0:1"):
        served(chat_server, cache=FileCache(tmp_path / "paid")).respond(questions(20))
    assert sorted(chat_server.paid) == ["q1", "q2", "q3"]

    chat_server.answer = repeat
    with (tmp_path / "paid").open("a") as file:
        file.write('\n{"request": "cut sho')
    served(chat_server, cache=FileCache(tmp_path / "paid")).respond(questions(20))
    assert sorted(chat_server.paid) == sorted(f"q{n}" for n in range(20))
    assert len(FileCache(tmp_path / "paid").answers) == 20


def test_answers_to_other_settings_or_from_another_server_are_not_reused(chat_server, tmp_path):
    cache = FileCache(tmp_path / "paid")
    with ChatServer() as other:
        for server, tokens in [(chat_server, 5), (chat_server, 6), (other, 5), (chat_server, 5)]:
            served(server, Settings(Decoding(max_new_tokens=tokens)), cache).respond(questions(1))
    assert (len(chat_server.paid), len(other.paid)) == (2, 1)
