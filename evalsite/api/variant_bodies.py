"""The bodies that add variants. `Decoding`, `Prompt` and `Recipe` check their own ranges."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from evalsite.api.bodies import (
    MOST_IDS,
    Body,
    Count,
    ExactText,
    Files,
    Flag,
    Id,
    Limit,
    OptionalName,
    Real,
    Seed,
    Text,
    Whole,
    checked_by,
)
from evalsite.inference import hub
from generators.applicability import of_other_strategies
from generators.neural.architectures import TRAINABLE
from generators.settings import PLACEHOLDERS, USUAL_LIMITS, Decoding, Prompt, Settings
from generators.sweeps import SWEEP_METRICS
from generators.training.recipe import DEFAULT_EPOCHS, PRESETS, Recipe

DECODING, PROMPT, RECIPE = Decoding(), Prompt(), Recipe()  # They hold the defaults.
HubName = Annotated[Text, Field(max_length=200), checked_by(hub.check_name)]
OptionalHubName = Annotated[Text, checked_by(lambda name: name and hub.check_name(name))] | None
Architecture: Any = Literal[tuple(TRAINABLE)]
SweepMetric: Any = Literal[SWEEP_METRICS]
Preset: Any = Literal[tuple(PRESETS)]


class ServedSettings(Body):
    """The settings that every model takes, a served one too."""

    instruction: Text | None = Field(PROMPT.instruction, description="Goes before everything else.")
    history_turns: Count | None = Field(None, description="By default, as many as fit the model.")
    acts: Flag = Field(PROMPT.acts, description="Include the acts to express.")
    knowledge: Flag = Field(PROMPT.knowledge, description="Include the knowledge.")
    chat_template: Flag = Field(
        PROMPT.chat_template,
        description="Use the checkpoint's chat template. A served model gets a message a turn.",
    )
    layout: ExactText | None = Field(
        PROMPT.layout,
        description=f"For a model trained on a layout of its own. Use {' '.join(PLACEHOLDERS)}.",
    )
    strategy: Literal["greedy", "sample"] = "greedy"
    max_new_tokens: Whole | None = Field(None, description=f"By default, {USUAL_LIMITS}.")
    temperature: Real = Field(DECODING.temperature, description="For sampling.")
    top_p: Real = Field(DECODING.top_p, description="For sampling.")
    seed: Seed = Field(Settings().seed, description="For sampling and for few-shot examples.")
    shots: Whole = Field(0, description="Few-shot examples, drawn from the train split.")
    stop: list[ExactText] = Field([], description="A response ends before the first of these.")

    def settings(self, base: Settings | None = None) -> Settings:
        """What the caller left out is as in `base`, or else has its default."""
        base = base or Settings()
        values = self.given(base.flat())
        for name in values.keys() & {"instruction", "layout"}:
            values[name] = values[name] or ""
        asked = base.changed(values)
        if "strategy" not in values:
            return asked
        # A caller who names the strategy may send the same settings with each one.
        defaults = Settings().flat()
        return asked.changed({name: defaults[name] for name in of_other_strategies(asked.decoding)})


class ModelSettings(ServedSettings):
    strategy: Literal["greedy", "beam", "sample"] = DECODING.strategy  # type: ignore[assignment]
    beams: Whole = Field(DECODING.beams, description="For beam search.")
    slot_search: Flag = Field(
        DECODING.slot_search, description="Prefer responses that contain every slot value."
    )
    min_new_tokens: Whole = DECODING.min_new_tokens
    repetition_penalty: Real = Field(DECODING.repetition_penalty, description="1 is none.")
    no_repeat_ngram: Whole = Field(
        DECODING.no_repeat_ngram, description="No run of so many tokens twice. 0 allows any."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        DECODING.precision, description="auto is bfloat16 on a GPU that has it, else float32."
    )


class NewVariant(Body):
    name: OptionalName = Field(None, description="By default, the model's.")
    split: Id | None = Field(None, description="The split to run it on at once.")
    limit: Limit = None


class NewModel(NewVariant):
    base_variant: Id | None = Field(
        None, description="An adapter's base. By default, the Hub model that the adapter names."
    )
    tokenizer: Annotated[OptionalHubName, Field(json_schema_extra={"maxLength": 200})] = Field(
        None, description="The Hub model whose tokenizer to use."
    )


class _Uploaded(NewModel):
    files: Files
    sweep_metric: SweepMetric | None = Field(
        None,
        description="Run each checkpoint-N on dev, and keep the best by this. Without it, that is "
        "done by bleu if there is no final model.",
    )


class _OnHub(NewModel):
    hub_name: HubName = Field(
        description="Such as google/flan-t5-small. Its current commit is recorded, and always used."
    )


class _Served(NewVariant):
    endpoint: Id


class _Grid(Body):
    dataset: Id = Field(description="Its train split teaches, and its dev split chooses.")
    architectures: list[Architecture] | None = [RECIPE.architecture]
    graph: list[Literal["off", "on"]] = Field(
        ["off"], min_length=1, description="Without the conversational graph, with it, or both."
    )
    seeds: list[Count] = Field([RECIPE.seed], min_length=1, max_length=MOST_IDS)
    preset: Preset
    epochs: Real | None = Field(None, description=f"With no limit given, {DEFAULT_EPOCHS}.")
    minutes: Real | None = Field(None, description="The most, for each model.")
    patience: Count | None = Field(None, description="The epochs that may bring no gain on dev.")
    run_on_test: Flag = Field(True, description="Then run each on the test split.")
    limit: Limit = None
    encoder: HubName = Field(RECIPE.encoder, description="For the BERT architectures.")
    vectors: list[UUID] | None = Field(
        None, max_length=MOST_IDS, description="The upload of a fastText .vec file, for LSTMs."
    )
    width: Whole | None = None
    batch_size: Whole | None = None
    learning_rate: Real | None = None
    base_model: OptionalHubName = Field(None, description="A model on the Hub to fine-tune.")
    base_variant: Id | None = Field(None, description="A variant whose checkpoint to fine-tune.")


# The reference lists the fields of the last base first, so what a caller must give comes first.
class NewCheckpoint(ModelSettings, _Uploaded):
    pass


class NewHubModel(ModelSettings, _OnHub):
    pass


class NewServedModel(ServedSettings, _Served):
    pass


class NewTraining(ModelSettings, _Grid):
    pass


def _without_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class VariantCopy(ModelSettings, NewVariant, json_schema_extra=_without_defaults):
    """A setting that is left out stays as the original's."""
