"""A served model at a mock server, and examples to ask it about."""

from msgspec.structs import replace

from evalsite.corpus.model import Dialogue, Example, Turn
from generators.base import Setup
from generators.endpoint.generator import Endpoint
from generators.endpoint.server import Server
from generators.settings import Settings
from tests.support.served import KEY, repeat


def questions(count):
    return [
        Example(Dialogue(f"d{n}", (Turn("user", f"q{n}"), Turn("system", "secret reference"))), 1)
        for n in range(count)
    ]


class Untimed(Endpoint):
    """Its responses can be compared with expected ones."""

    def respond(self, examples):
        return [replace(response, usage=None) for response in super().respond(examples)]


def served(server, settings=None, cache=None, kind=Untimed, **fields):
    at = Server("Lab", server.address, "tiny", **{"key": KEY} | fields)
    return kind(Setup(settings or Settings(), server=at, cache=cache))


def in_turn(*answers):
    """These first, and then good ones."""
    answers = iter(answers)
    return lambda request: next(answers, repeat(request))


def refusal(message, **fields):
    return 400, {"error": {"message": message, **fields}}
