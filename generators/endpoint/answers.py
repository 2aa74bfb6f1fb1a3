"""Reading a server's answer: the model's words, or what kind of failure it is."""

import re
from typing import Any

import msgspec

from evalsite.errors import InputError

# As vLLM, llama.cpp and OpenAI put it.
_TOO_LONG = re.compile(
    r"maximum (?:context|model) length|context.length.(?:is only|exceeded)|available context size",
    re.IGNORECASE,
)
_NO_SYSTEM_ROLE = re.compile(r"system role not supported|roles must alternate", re.IGNORECASE)
_THINKING = re.compile(r"\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class Refused(InputError):
    """Sending the same again would not help. The message goes on from the server's name."""


class TooLong(Refused):
    pass


class NoSystemRole(Refused):
    pass


class Busy(Exception):
    """Worth another try, after `seconds` if the server says so."""

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: tuple[_Choice]


def text_of(body: bytes, key: str) -> str:
    """Empty only where the model itself chose to say nothing."""
    try:
        [choice] = msgspec.json.decode(body, type=_Completion).choices
    except (ValueError, RecursionError):
        raise Refused(f"answered, but with no chat completion.{_quoted(body, key)}") from None
    message, ending = choice.message, choice.finish_reason
    if ending in ("abort", "error"):
        raise Busy("broke its answer off.")
    content = message.content
    text = "".join(part.text for part in content) if isinstance(content, list) else content or ""
    thinking = _THINKING.match(text)
    text = text[thinking.end() if thinking else 0 :].replace("\0", "").strip()
    if ending == "content_filter":
        raise Refused("withheld its answer with a content filter.")
    if not text and ending == "length":
        raise Refused(
            "used up its tokens before its answer began, as reasoning models do. "
            "Allow more new tokens."
        )
    reasoned = thinking or message.reasoning or message.reasoning_content
    if not text and (content is None or reasoned or ending != "stop"):
        raise Refused("answered without any text.")
    # A stand-in such as "ollama" is no secret, and may be an ordinary word of an answer.
    return _hidden(text, key) if len(key) >= 8 else text


def failure(status: int, body: bytes, key: str, retry_after: float | None) -> Busy | Refused:
    if status in (401, 403):  # not quoted, since such an answer may show part of the key
        return Refused(f"{'refused the key' if key else 'wants a key'} (status {status}).")
    if 300 <= status < 400:
        return Refused(
            f"redirects elsewhere (status {status}), and requests are never sent on. "
            "Give the address that it redirects to."
        )
    reason = f"answered with status {status}.{_quoted(body, key)}"
    if _TOO_LONG.search(reason):
        return TooLong(reason)
    if _NO_SYSTEM_ROLE.search(reason):
        return NoSystemRole(reason)
    if status in (408, 429) or (status >= 500 and status != 501):
        return Busy(reason, retry_after)
    hint = " Check the model's name, and the address, which most often ends in /v1."
    return Refused(reason + hint * (status == 404))


def _quoted(body: bytes, key: str) -> str:
    """The server's own explanation, from any of the usual shapes of error."""
    try:
        said = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return ""
    for name in ("error", "message", "detail"):
        said = said.get(name, said) if isinstance(said, dict) else said
    if not isinstance(said, str):
        return ""
    return f" It says: “{' '.join(_hidden(said.replace(chr(0), ''), key).split())[:400]}”"


def _hidden(text: str, key: str) -> str:
    return text.replace(key, "[key]") if key else text
