"""How one server wants to be asked, which is learnt from its answers."""

from typing import Any, NamedTuple

import msgspec

from generators.endpoint.answers import (
    IsOllama,
    NoSystemRole,
    NotFound,
    OldTokenField,
    Refused,
    Rejected,
)
from generators.prompts import Context
from generators.settings import Decoding

# Left out, these take the server's or the model's own values, so that greedy would not be greedy.
NEUTRAL = {"top_k": -1, "min_p": 0, "presence_penalty": 0, "frequency_penalty": 0}


class Request(NamedTuple):
    address: str
    body: bytes


class Dialect(msgspec.Struct, frozen=True):
    system_role: bool = True
    neutral: bool = True
    token_field: str = "max_tokens"
    # Ollama's OpenAI route shortens long inputs in silence and ignores NEUTRAL. Its own does not.
    ollama: bool | None = None  # None until a server says that it is

    def after(self, refusal: Refused) -> "Dialect":
        """The same, where no other way of asking would help."""
        change: dict[str, Any] = {}
        match refusal:
            case NoSystemRole():
                change = {"system_role": False}
            case OldTokenField():
                change = {"token_field": "max_completion_tokens"}
            case IsOllama() if self.ollama is None:
                change = {"ollama": True}
            case NotFound() if self.ollama:  # behind a proxy that passes on only the OpenAI route
                change = {"ollama": False}
            case Rejected():
                change = {"neutral": False}
        return msgspec.structs.replace(self, **change)

    def request(
        self, address: str, model: str, context: Context, decoding: Decoding, seed: int
    ) -> Request:
        body: dict[str, Any] = {
            "model": model,
            "messages": context.messages(self.system_role)
            if context.prompt.chat_template
            else [{"role": "user", "content": context.text()}],
            "stream": False,
        }
        sampling = decoding.strategy == "sample"
        options = {
            "temperature": decoding.temperature if sampling else 0,
            "top_p": decoding.top_p if sampling else 1,
            "seed": seed,
        }
        if self.ollama:
            options |= NEUTRAL | {"repeat_penalty": 1, "num_predict": decoding.token_limit}
            body |= {"options": options, "truncate": False, "shift": False}
            return Request(address.removesuffix("/v1") + "/api/chat", msgspec.json.encode(body))
        if self.neutral:  # vLLM has one name for the last, and llama.cpp another
            options |= NEUTRAL | {"repetition_penalty": 1, "repeat_penalty": 1}
        body |= options | {self.token_field: decoding.token_limit}
        return Request(address + "/chat/completions", msgspec.json.encode(body))
