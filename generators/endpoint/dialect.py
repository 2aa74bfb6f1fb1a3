"""How one server wants to be asked, which is learnt from its answers."""

import re
from typing import Any, NamedTuple

import msgspec

from generators.endpoint.answers import (
    EmptyMessage,
    IsOllama,
    IsTransformers,
    NoSystemRole,
    NotFound,
    OldTokenField,
    Refused,
    Rejected,
)
from generators.prompts import Context, Message
from generators.settings import Decoding

# Left out, these take the server's or the model's own values, so that greedy would not be greedy.
NEUTRAL = {"top_k": -1, "min_p": 0, "presence_penalty": 0, "frequency_penalty": 0}
# The same for `transformers serve`, which takes them in a field of its own.
NEUTRAL_GENERATION = {
    **{"top_k": 0, "min_p": 0.0, "typical_p": 1.0, "num_beams": 1},
    **{"repetition_penalty": 1.0, "no_repeat_ngram_size": 0},
}
NOTHING_SAID = "..."  # in place of an empty message, for a server that rejects those
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecognized|deprecated|cannot both|not (permit|allow)",
    re.IGNORECASE,
)


class Request(NamedTuple):
    address: str
    body: bytes


class Dialect(msgspec.Struct, frozen=True):
    system_role: bool = True
    neutral: bool = True
    token_field: str = "max_tokens"
    # Ollama's OpenAI route shortens long inputs in silence and ignores NEUTRAL. Its own does not.
    ollama: bool | None = None  # None until a server says that it is
    transformers: bool = False
    omitted: frozenset[str] = frozenset()  # the sampling fields that it has rejected
    empty_messages: bool = True

    def after(self, refusal: Refused, decoding: Decoding) -> "Dialect":
        """How to ask next. It is unchanged where no other way of asking would help."""
        change: dict[str, Any] = {}
        match refusal:
            case NoSystemRole():
                change = {"system_role": False}
            case EmptyMessage():
                change = {"empty_messages": False}
            case OldTokenField():
                change = {"token_field": "max_completion_tokens"}
            case IsOllama() if self.ollama is None:
                change = {"ollama": True}
            case NotFound() if self.ollama:  # A proxy may pass on only the OpenAI route.
                change = {"ollama": False}
            case IsTransformers() if self.neutral:
                change = {"neutral": False, "transformers": True}
            case Rejected() if self.neutral:
                change = {"neutral": False}
            case Rejected() if _UNSUPPORTED.search(str(refusal)):
                # One at a time, the least needed first: Claude takes either top_p or temperature.
                named = [
                    name
                    for name in _dispensable(decoding)
                    if name not in self.omitted and re.search(rf"\b{name}\b", str(refusal))
                ]
                change = {"omitted": self.omitted.union(named[:1])}
        return msgspec.structs.replace(self, **change)

    def notes(self, decoding: Decoding) -> list[str]:
        """What the fields that are left out mean for the responses."""
        if decoding.strategy == "sample":
            note = "The server takes no seed, so these samples can't be drawn again."
            return [note] if "seed" in self.omitted else []
        note = "The server takes no temperature of 0, so it sampled these responses at its default."
        return [note] if "temperature" in self.omitted else []

    def _messages(self, context: Context) -> list[Message]:
        if not context.prompt.chat_template:
            return [{"role": "user", "content": context.text()}]
        if self.empty_messages:
            return context.messages(self.system_role)
        # Where the user has said nothing, the system message's text is the user's message.
        has_user_text = any(turn.speaker == "user" and turn.text.strip() for turn in context.turns)
        messages = context.messages(self.system_role and has_user_text)
        return [m if m["content"].strip() else m | {"content": NOTHING_SAID} for m in messages]

    def request(
        self, address: str, model: str, context: Context, decoding: Decoding, seed: int
    ) -> Request:
        body: dict[str, Any] = {
            "model": model,
            "messages": self._messages(context),
            "stream": False,
        }
        sampling = decoding.strategy == "sample"
        options: dict[str, Any] = {
            "temperature": decoding.temperature if sampling else 0,
            "top_p": decoding.top_p if sampling else 1,
            "seed": seed,
        }
        options = {name: value for name, value in options.items() if name not in self.omitted}
        if self.ollama:
            options |= NEUTRAL | {"repeat_penalty": 1, "num_predict": decoding.token_limit}
            body |= {"options": options, "truncate": False, "shift": False}
            return Request(address.removesuffix("/v1") + "/api/chat", msgspec.json.encode(body))
        if self.neutral:  # vLLM has one name for the last, and llama.cpp another
            options |= NEUTRAL | {"repetition_penalty": 1, "repeat_penalty": 1}
        if self.transformers:  # Whatever the temperature, it samples only if it is told to.
            config = NEUTRAL_GENERATION | {"do_sample": sampling}
            options |= {"generation_config": msgspec.json.encode(config).decode()}
        body |= options | {self.token_field: decoding.token_limit}
        return Request(address + "/chat/completions", msgspec.json.encode(body))


def _dispensable(decoding: Decoding) -> list[str]:
    """The fields that may be left out. A temperature or top-p that somebody chose is not."""
    chosen = {"temperature": decoding.temperature != 1, "top_p": decoding.top_p != 1}
    is_sampling = decoding.strategy == "sample"
    return [n for n in ("seed", "top_p", "temperature") if not (is_sampling and chosen.get(n))]
