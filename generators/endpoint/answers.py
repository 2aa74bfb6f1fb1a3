"""Reading a server's answer: the model's words, or what kind of failure it is."""

import re
from typing import Any

import msgspec

from evalsite.corpus import reasoning
from evalsite.corpus.model import Response, Usage
from evalsite.errors import InputError

# As vLLM, llama.cpp, Ollama, OpenAI, Anthropic, Gemini and `transformers serve` put it.
_TOO_LONG = re.compile(
    r"maximum (?:context|model) length|context.length.(?:is only|exceeded)|available context size"
    r"|(?:longer than|exceeds) the context (?:length|window)|input tokens exceed|prompt is too long"
    r"|exceed context limit|input token count.{0,20} exceeds|the model takes at most",
    re.IGNORECASE,
)
_EMPTY_MESSAGE = re.compile(
    r"non-empty content|must be non-empty|must not be empty|contents is not specified"
    r"|must have a text parameter",
    re.IGNORECASE,
)
# Azure's and OpenAI's codes for a prompt that their filter stops.
_FILTER_CODES = ("content_filter", "content_policy_violation")
_FLAGGED = re.compile(r"prompt was flagged|limited access to this content", re.IGNORECASE)
_FILTER_ENDINGS = re.compile(r"content_filter|refusal|safety|prohibited_content|recitation", re.I)
_NO_SYSTEM_ROLE = re.compile(r"system role not supported|roles must alternate", re.IGNORECASE)


class Refused(InputError):
    """Sending the same again would not help. The message goes on from the server's name."""


class TooLong(Refused):
    pass


class NoSystemRole(Refused):
    pass


class OldTokenField(Refused):
    pass


class EmptyMessage(Refused):
    pass


class Filtered(Refused):
    """A content filter stopped this one example. The others may well be answered."""

    seconds = 0.0


class NoText(Refused):
    """The request was answered and paid for, but the answer holds no response."""


class Rejected(Refused):
    """The request may have a field that this server does not take."""


class NotFound(Refused):
    pass


class IsOllama(Refused):
    pass


class IsTransformers(Rejected):
    """`transformers serve` has rejected the fields that it does not know."""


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
    thinking: Any = None
    refusal: Any = None


class _Choice(msgspec.Struct):
    message: _Message | None = None  # Gemini leaves it out where its filter stops an answer.
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    """In OpenAI's shape, or in Ollama's own."""

    choices: tuple[_Choice] | None = None
    system_fingerprint: Any = None
    usage: Any = None
    message: _Message | None = None
    done_reason: str | None = None
    prompt_eval_count: Any = None
    eval_count: Any = None


def response_in(body: bytes, seconds: float, *, key: str, accept_ollama: bool) -> Response:
    """Empty only where the model chose to say nothing, or a content filter withheld its answer."""
    try:
        said = msgspec.json.decode(body, type=_Completion)
    except (ValueError, RecursionError):
        said = _Completion()
    if said.system_fingerprint == "fp_ollama" and not accept_ollama:
        raise IsOllama("is Ollama.")
    if said.choices:
        [choice] = said.choices
    elif said.message:
        choice = _Choice(said.message, said.done_reason or "abort")
    else:
        raise Refused(f"answered, but with no chat completion.{_quoted(_error_in(body), key)}")
    message, ending = choice.message or _Message(), choice.finish_reason
    if ending in ("abort", "error"):
        raise Busy("broke its answer off.")
    if _FILTER_ENDINGS.match(ending or "") or (message.refusal and not message.content):
        return Response("", usage=Usage(seconds, *_tokens(said), filtered=True))
    content = message.content
    text = "".join(part.text for part in content) if isinstance(content, list) else content or ""
    reasoned = message.reasoning or message.reasoning_content or message.thinking
    reasoned = reasoned or reasoning.has_reasoning(text)
    text = reasoning.answer_in(text.replace("\0", ""))
    if not text and ending == "length":
        raise NoText(reasoning.OUT_OF_TOKENS)
    if not text and (content is None or reasoned or ending != "stop"):
        raise NoText("answered without any text.")
    # A stand-in such as "ollama" is no secret, and may be an ordinary word of an answer.
    text = _hidden(text, key) if len(key) >= 8 else text
    return Response(text, cut_off=ending == "length", usage=Usage(seconds, *_tokens(said)))


def _tokens(said: _Completion) -> tuple[int | None, int | None]:
    usage = said.usage if isinstance(said.usage, dict) else {}
    read, written, total = (
        count if type(count) is int and 0 <= count < 2**31 else None
        for count in (
            usage.get("prompt_tokens", said.prompt_eval_count),
            usage.get("completion_tokens", said.eval_count),
            usage.get("total_tokens"),
        )
    )
    if read is not None and total is not None:  # Gemini counts its reasoning only in the total.
        written = max(written or 0, total - read)
    return read, written


def failure(status: int, body: bytes, key: str, retry_after: float | None) -> Busy | Refused:
    if status in (401, 403):  # The answer is not quoted, since it may show part of the key.
        return Refused(f"{'refused the key' if key else 'wants a key'} (status {status}).")
    if 300 <= status < 400:
        return Refused(
            f"redirects elsewhere (status {status}), and requests are never sent on. "
            "Give the address that it redirects to."
        )
    error = _error_in(body)
    reason = f"answered with status {status}.{_quoted(error, key)}"
    if status == 400 and (error.get("code") in _FILTER_CODES or _FLAGGED.search(reason)):
        return Filtered(reason)
    if _TOO_LONG.search(reason):
        return TooLong(reason)
    if _NO_SYSTEM_ROLE.search(reason):
        return NoSystemRole(reason)
    if error.get("code") == "insufficient_quota":  # It comes as a 429, but no wait would help.
        return Refused(reason)
    if status in (408, 429) or (status >= 500 and status != 501):
        return Busy(reason, _retry_delay(error) if retry_after is None else retry_after)
    if status == 404:
        return NotFound(
            f"{reason} Check the model's name, and the address, which most often ends in /v1."
        )
    if status not in (400, 422):
        return Refused(reason)
    if "Unexpected fields in the request" in reason:
        return IsTransformers(reason)
    if _EMPTY_MESSAGE.search(reason):
        return EmptyMessage(reason)
    return OldTokenField(reason) if "max_completion_tokens' instead" in reason else Rejected(reason)


def _error_in(body: bytes) -> dict[str, Any]:
    """The error object, from any of the usual shapes. Gemini wraps its own in a list."""
    try:
        said = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return {}
    said = said[0] if isinstance(said, list) and said else said
    said = said.get("error", said) if isinstance(said, dict) else said
    return said if isinstance(said, dict) else {"message": said}


def _retry_delay(error: dict[str, Any]) -> float | None:
    """Gemini gives it among the error's details, as in "34s"."""
    match = re.search(r"'retryDelay': '(\d{1,9}(?:\.\d+)?)s'", str(error.get("details")))
    return float(match[1]) if match else None


def _quoted(error: dict[str, Any], key: str) -> str:
    said = error.get("message", error.get("detail"))
    if not isinstance(said, str):
        return ""
    return f" It says: “{' '.join(_hidden(said.replace(chr(0), ''), key).split())[:400]}”"


def _hidden(text: str, key: str) -> str:
    return text.replace(key, "[key]") if key else text
