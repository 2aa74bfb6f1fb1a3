"""Pauses, errors and refusals from a server."""

import itertools
import threading
import time
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from evalsite.corpus.model import Response
from evalsite.errors import InputError
from generators.endpoint.client import TRIES, seconds_in
from generators.endpoint.generator import Endpoint
from tests.generators.endpoint.asking import in_turn, questions, refusal, served
from tests.support.served import KEY, ChatServer, completion, repeat


def test_retry_after_holds_back_every_thread(chat_server):
    count, both = itertools.count(), threading.Barrier(2, timeout=30)

    def limited(request):
        if (number := next(count)) < 2:
            both.wait()
        if number == 0:
            return 429, {"error": {"message": "Slow down"}}, {"Retry-After": "1"}
        time.sleep(0.5 * (number == 1))
        return repeat(request)

    chat_server.answer = limited
    assert len(served(chat_server, concurrency=2).respond(questions(5))) == 5
    assert min(chat_server.times[2:]) - chat_server.times[1] >= 1


def test_retry_after_may_be_a_date_or_nonsense():
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    assert 90 < seconds_in(soon) <= 100
    assert seconds_in("Sun, 06 Nov 1994 08:49:37 GMT") == 0
    assert [seconds_in(text) for text in ["2.5", "", "soon", "-1", "nan"]] == [2.5, *[None] * 4]


def test_a_pause_beyond_patience_is_reported_at_once(chat_server):
    chat_server.answer = in_turn((429, {}, {"Retry-After": "86400"}))
    with pytest.raises(InputError, match="pause of 86,400 s"):
        served(chat_server).respond(questions(1))


def test_passing_faults_are_ridden_out(chat_server):
    loading = 503, {"error": {"code": 503, "message": "Loading model"}}
    chat_server.answer = in_turn(loading, None, (502, "<html>"), completion("Half a", "abort"))
    assert served(chat_server).respond(questions(1)) == [Response("You said: q0")]


@pytest.mark.parametrize(
    ("answer", "words", "tries"),
    [
        ((500, {"error": {"message": "CUDA fell over"}}), "status 500.*CUDA fell over", TRIES),
        (None, "broke the connection off", TRIES),
        ((404, {"error": "model 'tiny' not found"}), "not found.*Check the model's name", 1),
        ((400, {"object": "error", "message": "No template"}), "No template", 2),
        (
            (401, {"error": {"message": "Wrong key: sk-te***2b"}}),
            r"refused the key \(status 401",
            1,
        ),
        ((200, "<html>Sign in</html>"), "no chat completion", 1),
        ((200, {"error": {"message": "Overloaded"}}), "Overloaded", 1),
        ((200, {"choices": []}), "no chat completion", 1),
        ((200, "x" * 9 * 2**20), "over 8 MB", 1),
        (completion(None), "without any text", 1),
        (completion("", None), "without any text", 1),
        (completion("", reasoning_content="Hmm"), "without any text", 1),
        (completion("", "length", reasoning="Hmm"), "Allow more new tokens", 1),
        (completion("<think>Hmm", "length"), "Allow more new tokens", 1),
        ((429, {"error": {"message": "No credit", "code": "insufficient_quota"}}), "No credit", 1),
        ((400, [{"error": {"code": 400, "message": "Bad name"}}]), "Bad name", 2),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_failure_is_never_an_empty_response(chat_server, answer, words, tries):
    chat_server.answer = lambda request: answer
    with pytest.raises(InputError, match=f"^Lab .*{words}.*Example d0:1"):
        served(chat_server).respond(questions(1))
    assert len(chat_server.requests) == tries


def test_a_server_that_is_down_is_named(chat_server):
    with ChatServer() as stopped:
        pass
    with pytest.raises(InputError, match="Lab can't be reached"):
        served(stopped).respond(questions(2))


def test_gemini_s_pause_is_read_from_its_body(chat_server):
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "86400s"}
    chat_server.answer = in_turn((429, [{"error": {"message": "Quota", "details": [delay]}}]))
    with pytest.raises(InputError, match=r"Quota.*pause of 86,400 s"):
        served(chat_server).respond(questions(1))


@pytest.mark.parametrize(
    "answer",
    [
        completion("Half a", "content_filter"),
        completion(None, refusal="I can't help with that."),
        (200, {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        refusal("The response was filtered.", code="content_filter"),
        refusal("Invalid prompt: your prompt was flagged as violating our usage policy."),
    ],
    ids=lambda value: str(value)[20:60],
)
def test_a_filtered_example_is_empty_and_marked_and_the_run_goes_on(chat_server, answer):
    chat_server.answer = in_turn(answer)
    first, second = served(chat_server, kind=Endpoint, concurrency=1).respond(questions(2))
    assert (first.text, first.usage.filtered, second.usage.filtered) == ("", True, False)


def test_the_key_is_in_no_error_even_if_the_server_repeats_it(chat_server):
    chat_server.answer = lambda request: (400, {"detail": "x" * 390 + KEY})
    generator = served(chat_server)
    with pytest.raises(InputError) as raised:
        generator.respond(questions(1))
    assert KEY[:7] not in "".join(traceback.format_exception(raised.value)) + repr(generator.setup)


def test_a_redirect_is_not_followed(chat_server):
    with ChatServer() as other:
        chat_server.answer = in_turn((307, "", {"Location": f"{other.address}/chat/completions"}))
        with pytest.raises(InputError, match="redirects elsewhere"):
            served(chat_server).respond(questions(1))
    assert other.authorisations == []
