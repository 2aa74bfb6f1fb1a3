"""Which settings have an effect on which generator. The site, the API and the commands ask here.

A setting that is recorded and then ignored would pass for an ablation that changed nothing.
"""

from evalsite.errors import FieldError
from generators.registry import BASELINES, GUIDES
from generators.settings import Decoding, Prompt, Settings

DEFAULTS = Settings()
# Scripts give these to every model alike, and they hold trivially where they have no effect.
_NEVER_REFUSED = ("seed", "chat_template")
# A server may ignore these without saying so.
_CHECKPOINT_ONLY = ("min_new_tokens", "repetition_penalty", "no_repeat_ngram", "precision")
_ONLY_CHECKPOINTS = "it is for Hugging Face checkpoints"


def has_settings(generator: str) -> bool:
    return generator not in BASELINES + GUIDES


def not_offered(generator: str) -> dict[str, str]:
    """The settings that this generator never reads, each with the reason."""
    if not has_settings(generator):
        return dict.fromkeys(DEFAULTS.flat(), f"{generator} has no settings")
    if generator == "trained":
        reason = "Evalsite's own architectures have no prompt, and read what they were trained on"
        reasons = dict.fromkeys([*Prompt.__struct_fields__, "shots"], reason)
        return reasons | dict.fromkeys([*_CHECKPOINT_ONLY, "stop"], _ONLY_CHECKPOINTS)
    if generator == "endpoint":
        reasons = dict.fromkeys(["beams", "slot_search"], "a served model can't search")
        return reasons | dict.fromkeys(_CHECKPOINT_ONLY, _ONLY_CHECKPOINTS)
    return {}


def of_other_strategies(decoding: Decoding) -> dict[str, str]:
    """The settings that this strategy does not read, each with the reason."""
    reasons = {}
    if decoding.strategy != "beam" and not decoding.slot_search:
        reasons["beams"] = "it is for beam search and the slot search"
    if decoding.strategy != "sample":
        reasons |= dict.fromkeys(["temperature", "top_p"], "it is for sampling")
    return reasons


def without_effect(settings: Settings, generator: str) -> dict[str, str]:
    """Those that are not offered, and those that the other settings leave unread."""
    reasons, layout = of_other_strategies(settings.decoding), settings.prompt.layout
    is_random = settings.decoding.strategy == "sample" or settings.shots
    if generator in ("huggingface", "trained") and not is_random:
        reasons["seed"] = "nothing here is random"
    placeholders = {
        "instruction": ["{instruction}"],
        "history_turns": ["{history}", "{user}"],
        "acts": ["{acts}"],
        "knowledge": ["{knowledge}"],
    }
    for name, wanted in placeholders.items():
        if layout and not any(placeholder in layout for placeholder in wanted):
            reasons[name] = f"the layout has no {wanted[0]}"
    return reasons | not_offered(generator)


def effective(settings: Settings, generator: str, inherited: Settings = DEFAULTS) -> Settings:
    """The settings with each one that has no effect at its default.

    One that somebody chose, so that it differs from `inherited` and from its default, is refused.
    A baseline refuses none, so that a script can give all its models the same options.
    """
    if not has_settings(generator):
        return DEFAULTS
    values, before, defaults = settings.flat(), inherited.flat(), DEFAULTS.flat()
    unused = without_effect(settings, generator)
    for name, reason in unused.items():
        if values[name] not in (before[name], defaults[name]) and name not in _NEVER_REFUSED:
            raise FieldError(
                name,
                f"The setting '{name.replace('_', ' ')}' would have no effect: {reason}. "
                "Leave it at its default.",
            )
    return settings.changed({name: defaults[name] for name in unused})
