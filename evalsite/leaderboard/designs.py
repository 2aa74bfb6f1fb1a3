"""What is known of how each system on a board was made: its factors and its seed."""

import json
from collections.abc import Hashable

from evalsite.leaderboard.scope import Scope
from evalsite.report.ablations import SEED, SystemDesign
from evalsite.report.seeds import seed_in
from evalsite.report.wording import listed
from evalsite.runs.models import Training, Variant

# The parts of a recipe that its factors already describe.
DESCRIBED = ("architecture", "graph", "base_model", "seed")
STEPS = "steps"


def designs_of(scope: Scope) -> dict[str, SystemDesign]:
    variants = {name: run.variant for name, run in sorted(scope.runs.items())}
    checkpoints = [variant.checkpoint_id for variant in variants.values() if variant.checkpoint_id]
    trainings = Training.objects.filter(checkpoint__in=checkpoints).defer("curve")
    by_checkpoint: dict[int | None, Training] = {one.checkpoint_id: one for one in trainings}
    return {
        name: _design(variant, by_checkpoint.get(variant.checkpoint_id))
        for name, variant in variants.items()
    }


def families(scope: Scope) -> dict[str, str]:
    """A label for each system. Those that differ only in a seed share theirs."""
    groups: dict[Hashable, dict[Hashable, str]] = {}
    for name, design in designs_of(scope).items():
        variant = scope.runs[name].variant
        samples = variant.stored_settings.get("decoding", {}).get("strategy") == "sample"
        identity: Hashable
        if SEED in design.factors:
            alike = [design.factors | {SEED: ""}, design.conditions | {STEPS: ""}]
            identity = json.dumps(alike, sort_keys=True)
        elif samples:
            model = variant.checkpoint_id, variant.endpoint_id, variant.served_model
            identity = variant.generator, model, _settings(variant)
        else:
            continue
        seed = design.factors.get(SEED), samples and variant.stored_settings.get(SEED)
        groups.setdefault(identity, {}).setdefault(seed, name)
    labels = {name: f"\0{name}" for name in scope.runs}  # no other system can have it
    for names in (list(group.values()) for group in groups.values() if len(group) > 1):
        stems = {(seed_in(name) or (name,))[0] for name in names}
        label = stems.pop() if len(stems) == 1 else ""
        if not label or label in labels.values():
            label = f"{names[0]} and its other seeds"
        labels.update(dict.fromkeys(names, label))
    return labels


def decoding_of(variant: Variant) -> str:
    """For a methods paragraph. That may be published, so it holds no prompt or stop string."""
    if not (variant.checkpoint_id or variant.is_served):
        return ""
    own, shots = variant.settings.decoding, variant.settings.shots
    strategies = {
        "greedy": "greedy decoding",
        "beam": f"a beam of {own.beams}",
        "sample": f"sampling (temperature {own.temperature:g}, top-p {own.top_p:g})",
    }
    parts = {
        strategies[own.strategy]: True,
        "a search for missing slot values": own.slot_search,
        f"a repetition penalty of {own.repetition_penalty:g}": own.repetition_penalty != 1,
        f"no repeated {own.no_repeat_ngram}-gram": own.no_repeat_ngram,
        f"at least {own.min_new_tokens} new tokens": own.min_new_tokens,
        f"at most {own.max_new_tokens} new tokens": own.max_new_tokens,
        f"a {shots}-shot prompt": shots,
    }
    return listed(words for words, applies in parts.items() if applies)


def _design(variant: Variant, training: Training | None) -> SystemDesign:
    factors, conditions = variant.factors, {}
    if training:
        recipe = _options(training.recipe)
        conditions = recipe | {"data": str(training.dataset_id), "settings": _settings(variant)}
        if training.recipe.get("minutes") and training.curve:
            # How far the clock lets a model get depends on its speed and on the machine's load.
            conditions[STEPS] = str(training.curve[-1]["step"])
    elif outcome := variant.checkpoint and variant.checkpoint.outcome:  # trained elsewhere
        recipe = _options(outcome["recipe"])
        data = f"{outcome['training_examples']} and {outcome['dev_examples']} examples"
        conditions = recipe | {"data": data, "settings": _settings(variant)}
        if outcome["recipe"].get("minutes"):
            conditions[STEPS] = str(outcome["curve"][-1]["step"])
    elif not factors and (named := seed_in(variant.name)):
        factors = {"variant": named[0], SEED: named[1]}
    return SystemDesign(factors, variant.checkpoint_id or variant.name, conditions)


def _options(recipe: dict[str, object]) -> dict[str, str]:
    """Without those that were not given, since an older recipe has no key for a newer option."""
    return {k: str(v) for k, v in recipe.items() if k not in DESCRIBED and v is not None}


def _settings(variant: Variant) -> str:
    return json.dumps(variant.settings.flat() | {SEED: 0}, sort_keys=True)
