"""A served model as a generator."""

import hashlib
import math
import zlib
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing

import msgspec

from evalsite.corpus.model import Example, Response
from evalsite.errors import InputError
from generators.base import Generator, Setup
from generators.endpoint.answers import NoSystemRole, Refused, TooLong
from generators.endpoint.client import Abandoned, Client
from generators.prompts import Context, preview

_Request = tuple[Context, int]  # with its seed


class Endpoint(Generator):
    description = "Asks a model behind an OpenAI-compatible chat endpoint."
    shareable = False  # each further worker would add its requests to the limit

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.server is None:
            raise InputError("Name the served model, and give its address with --endpoint.")
        decoding = setup.settings.decoding
        if decoding.strategy == "beam" or decoding.slot_search:
            raise InputError("A served model decodes greedily or samples. It can't search.")
        self.server = setup.server
        self.device = self.server.name
        self._system_role = True

    def shown_input(self, example: Example) -> str:
        return preview(example, self.setup.settings.prompt, chat=True)

    def respond(self, examples: Sequence[Example]) -> list[Response]:
        requests = [(self._context(example), self._seed(example)) for example in examples]
        # Examples that would send the same are paid for once.
        bodies = [self._body(*request, system_role=True) for request in requests]
        distinct = dict(zip(bodies, zip(examples, requests, strict=True), strict=True))
        with closing(Client(self.server)) as client:
            with ThreadPoolExecutor(self.server.concurrency) as pool:
                try:
                    asked = {
                        body: pool.submit(self._respond, client, *both)
                        for body, both in distinct.items()
                    }
                    wait(asked.values(), return_when=FIRST_EXCEPTION)
                finally:
                    # Nothing more is sent, but the answers on their way are awaited and kept.
                    client.stopping.set()
            for future in asked.values():
                if not isinstance(future.exception(), Abandoned):
                    future.result()
        return [asked[body].result() for body in bodies]

    def _context(self, example: Example) -> Context:
        return Context.of(example, self.setup.settings.prompt)

    def _seed(self, example: Example) -> int:
        """With one seed for all, every response would be drawn with the same random numbers."""
        settings = self.setup.settings
        own = example.id if settings.decoding.strategy == "sample" else ""
        return zlib.crc32(f"{settings.seed}/{own}".encode()) >> 1

    def _respond(self, client: Client, example: Example, request: _Request) -> Response:
        try:
            return self._fit(client, *request)
        except Refused as error:
            client.stopping.set()
            raise InputError(f"{self.server.name} {error} (Example {example.id}.)") from None

    def _fit(self, client: Client, context: Context, seed: int) -> Response:
        """Only the server can count its tokens, and a refusal costs nothing."""
        *cuts, deepest = _cuts(context)
        for cut in cuts:
            try:
                return Response(self._ask(client, context.without(cut), seed), truncated=cut > 0)
            except TooLong:
                continue
        return Response(self._ask(client, context.without(deepest), seed), truncated=deepest > 0)

    def _ask(self, client: Client, context: Context, seed: int) -> str:
        receipts, body = self.setup.receipts, self._body(context, seed, system_role=True)
        digest = hashlib.sha256(self.server.address.encode() + b"\n" + body).hexdigest()
        if receipts and (answer := receipts.get(digest)) is not None:
            return answer
        try:
            answer = client.complete(self._body(context, seed, self._system_role))
        except NoSystemRole:
            self._system_role = False
            answer = client.complete(self._body(context, seed, system_role=False))
        if receipts:
            receipts.put(digest, answer)
        return answer

    def _body(self, context: Context, seed: int, system_role: bool) -> bytes:
        decoding = self.setup.settings.decoding
        sampling = decoding.strategy == "sample"
        return msgspec.json.encode(
            {
                "model": self.server.model,
                "messages": context.messages(system_role)
                if context.prompt.chat_template
                else [{"role": "user", "content": context.text()}],
                "max_tokens": decoding.max_new_tokens,
                # Always sent, since every server has defaults of its own.
                "temperature": decoding.temperature if sampling else 0,
                "top_p": decoding.top_p if sampling else 1,
                "seed": seed,
                "stream": False,
            }
        )


def _cuts(context: Context) -> list[int]:
    """Ever more to drop, oldest first: earlier turns, then facts, then the last turn's start."""
    turns, facts = len(context.turns[:-1]), len(context.knowledge)
    characters = context.spare - turns - facts
    cuts = {math.ceil(turns * part / 16) for part in range(17)}
    cuts |= {turns + math.ceil(facts * part / 8) for part in range(9)}
    cuts |= {turns + facts + characters * part // 8 for part in range(8)}
    return sorted(cuts)
