"""What to train, and what training reports. No torch here: the site imports it."""

import math
from typing import Literal

from msgspec import Struct

from evalsite.errors import InputError
from generators.neural.architectures import ARCHITECTURES, GROUNDED, TRAINABLE
from generators.settings import Prompt

FINE_TUNE = "huggingface"  # in place of an architecture: fine-tune `Recipe.base_model`
NLU = "nlu"  # in place of an architecture: learn the acts of the user's turns
DEFAULT_ENCODER = "google-bert/bert-base-uncased"
SMALL_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
DEFAULT_EPOCHS = 10
PRESETS = {"quick": "Learns quickly", "paper": "The paper's settings"}
RANGES = {
    "seed": (0, 2**32 - 1),
    "epochs": (0.001, 10_000),
    "minutes": (0.001, 60 * 24 * 30),
    "patience": (1, 100),
    "width": (8, 2048),
    "batch_size": (1, 4096),
    "learning_rate": (1e-8, 1),
}


class Recipe(Struct, frozen=True):
    architecture: str = "bilstm-copy"
    graph: bool = False
    preset: Literal["quick", "paper"] = "quick"
    encoder: str = DEFAULT_ENCODER  # a Hub name or a folder; read by the BERT architectures
    vectors: str = ""  # a fastText .vec file; read by the LSTM architectures
    base_model: str = ""  # a Hub name or a folder; read when fine-tuning
    prompt: Prompt = Prompt()  # read when fine-tuning
    seed: int = 0
    # Training ends at the first limit that it meets; with none, after DEFAULT_EPOCHS.
    epochs: float | None = None
    minutes: float | None = None
    patience: int | None = None  # epochs that may fail to improve on dev
    # None leaves these to the preset.
    width: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        if self.architecture == FINE_TUNE:
            if not self.base_model:
                raise InputError("Name the Hugging Face model to fine-tune.")
            if self.graph:
                raise InputError("Only the built-in architectures read the conversational graph.")
        elif self.architecture == NLU:
            if self.graph or self.preset != "quick":
                raise InputError("An NLU model reads no graph, and has no preset.")
        elif self.architecture not in TRAINABLE:
            raise InputError(
                f"There is no architecture named '{self.architecture}'. "
                f"Choose from: {', '.join(TRAINABLE)}."
            )
        if self.graph and self.architecture in GROUNDED:
            raise InputError(
                f"{self.architecture} reads the dialogue's knowledge, not the conversational graph."
            )
        if self.preset not in PRESETS:
            raise InputError(f"The preset must be one of: {', '.join(PRESETS)}.")
        for field, (low, high) in RANGES.items():
            value = getattr(self, field)
            if value is not None and not (math.isfinite(value) and low <= value <= high):
                name = field.replace("_", " ")
                raise InputError(f"The {name} must be between {low} and {high}, not {value}.")

    def reads(self, option: str) -> bool:
        """Whether a field of the recipe, or of its prompt, has any effect on this architecture."""
        if self.architecture == NLU:
            return option in (*RANGES, "preset")  # Any preset but the default is refused above.
        encoder = None if self.architecture == FINE_TUNE else TRAINABLE[self.architecture].encoder
        return {
            "graph": self.architecture in ARCHITECTURES,
            "encoder": encoder == "bert",
            "vectors": encoder == "lstm",
            "width": encoder is not None,
            **dict.fromkeys(Prompt.__struct_fields__, encoder is None),
        }.get(option, True)

    @property
    def generator(self) -> str:
        """The one that runs its checkpoint."""
        return "huggingface" if self.architecture == FINE_TUNE else "trained"

    @property
    def name(self) -> str:
        """A name for the variant, such as `bert-copy+graph`."""
        if self.architecture == FINE_TUNE:
            return f"{self.base_model.rstrip('/').rpartition('/')[2]}-tuned"
        return self.architecture + "+graph" * self.graph

    @property
    def factors(self) -> dict[str, str]:
        """What a grid varies. Two variants that differ in one factor alone are a matched pair."""
        if self.architecture == FINE_TUNE:
            return {"base model": self.base_model, "seed": str(self.seed)}
        if self.architecture in GROUNDED:
            return {"architecture": self.architecture, "seed": str(self.seed)}
        architecture = TRAINABLE[self.architecture]
        words = ("no", "yes")
        return {
            "encoder": architecture.encoder,
            "hierarchical": words[architecture.hierarchical],
            "copy": words[architecture.copy],
            "graph": words[self.graph],
            "seed": str(self.seed),
        }


class Progress(Struct, frozen=True):
    """A point on the loss curves. Losses are in nats a token."""

    step: int
    fraction: float  # of the nearest limit, from 0 to 1
    epoch: float
    seconds: float  # over all restarts
    train_loss: float  # the mean since the previous point
    dev_loss: float | None = None  # only where the dev split was scored
    # And there only for a grounded model, if dev has entities; the second, for its default form.
    dev_entity_f1: float | None = None
    dev_new_entity_f1: float | None = None
    dev_act_f1: float | None = None  # only for an NLU model

    @property
    def rank_key(self) -> tuple[float, float, float]:
        """The weights that are kept are those with the highest key."""
        loss = math.inf if self.dev_loss is None else self.dev_loss
        return self.dev_act_f1 or self.dev_new_entity_f1 or 0.0, self.dev_entity_f1 or 0.0, -loss

    @property
    def entity_scores(self) -> str:
        scores = {"entity F1": self.dev_entity_f1, "new-entity F1": self.dev_new_entity_f1}
        scores["act F1"] = self.dev_act_f1
        return ", ".join(f"{name} {f1:.2f}" for name, f1 in scores.items() if f1 is not None)


class SplitHashes(Struct, frozen=True):
    """Hashes of a dataset's dialogues, whatever their order."""

    whole: str
    train: str


class Outcome(Struct, frozen=True):
    """How a checkpoint came about; stored beside it as training.json."""

    recipe: Recipe
    curve: tuple[Progress, ...]
    best: Progress  # the point whose weights were kept
    training_examples: int
    dev_examples: int
    held_out: bool  # the dataset had no dev split, so some training dialogues stood in
    parameters: int
    device: str
    threads: int
    fingerprint: str  # of the recipe and the data: what a restart must match
    split_hashes: SplitHashes | None = None
    version: int = 1
