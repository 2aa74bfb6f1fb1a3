"""What a variant records about how it generates. No torch here: the site imports it."""

from typing import Literal

from msgspec import Struct


class Decoding(Struct, frozen=True):
    strategy: Literal["greedy", "beam", "sample"] = "greedy"
    max_new_tokens: int = 64
    beams: int = 4
    temperature: float = 1.0
    top_p: float = 1.0
    # Prefer responses that contain every slot value. No finished response is ever edited.
    slot_search: bool = False


class Prompt(Struct, frozen=True):
    """How an example becomes a Hugging Face model's input."""

    instruction: str = ""
    history_turns: int | None = None  # None keeps as many as fit
    acts: bool = True
    knowledge: bool = True
    chat_template: bool = True  # used where the checkpoint has one


class Settings(Struct, frozen=True):
    decoding: Decoding = Decoding()
    prompt: Prompt = Prompt()
    seed: int = 0
