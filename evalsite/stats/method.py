"""The reader's choices about testing."""

from msgspec import Struct

from evalsite.errors import InputError

TESTS = {
    "t": "paired t-test",
    "bootstrap": "paired bootstrap",
    "permutation": "paired permutation test",
}
MAX_SAMPLES = 10_000_000


class Method(Struct, frozen=True):
    test: str = "t"
    level: float = 0.05  # of significance; intervals have confidence 1 - level
    seed: int = 0
    samples: int | None = None  # None takes as many as the correction needs

    def __post_init__(self) -> None:
        if self.test not in TESTS:
            raise InputError(f"There is no test '{self.test}'. Choose from: {', '.join(TESTS)}.")
        if not 0.0001 <= self.level <= 0.25:
            raise InputError(
                f"The significance level must be from 0.0001 to 0.25, not {self.level:g}. "
                "For 95% intervals it is 0.05."
            )
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")
        if self.samples is not None and not 100 <= self.samples <= MAX_SAMPLES:
            raise InputError(f"Samples must be from 100 to {MAX_SAMPLES:,}, not {self.samples:,}.")
