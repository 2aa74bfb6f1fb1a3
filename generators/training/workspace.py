"""The output folder of a training run, which may be killed at any moment."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from evalsite.errors import InputError
from generators.training.recipe import Outcome, Progress

OUTCOME = "training.json"
LOCK_WAIT_SECONDS = 10  # for a predecessor that is still dying


class Position(Struct):
    """All that a run knows, but for its tensors."""

    fingerprint: str
    step: int = 0
    seconds: float = 0.0
    curve: list[Progress] = []
    best: Progress | None = None
    nats: float = 0.0  # these two since the last point of the curve
    tokens: int = 0
    scored_at: int = 0  # the step at which dev was last scored
    version: int = 1


class Workspace:
    def __init__(self, out: Path, fingerprint: str) -> None:
        self.out = out
        self.fingerprint = fingerprint
        self.scratch = out / ".resume"
        self.state = self.scratch / "state.safetensors"
        self._draft = self.scratch / "checkpoint"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        ours = self.scratch.exists() or (self.out / OUTCOME).exists()
        if self.out.exists() and not ours and (self.out.is_file() or any(self.out.iterdir())):
            raise InputError(f"{self.out} already holds something. Choose a new or empty folder.")
        made = not self.out.exists()
        self.scratch.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.scratch / "lock").acquire(timeout=LOCK_WAIT_SECONDS)
        except Timeout as error:
            raise InputError(f"Another process is training into {self.out}.") from error
        with lock:
            try:
                yield
            finally:
                resumable = self.state.exists() or self._draft.exists()
                if (self.out / OUTCOME).exists() or not resumable:
                    shutil.rmtree(self.scratch, ignore_errors=True)
                if made and not any(self.out.iterdir()):
                    self.out.rmdir()

    def outcome(self) -> Outcome | None:
        if not (self.out / OUTCOME).exists():
            return None
        try:
            outcome = msgspec.json.decode((self.out / OUTCOME).read_bytes(), type=Outcome)
        except msgspec.DecodeError as error:
            raise self._taken() from error
        if outcome.fingerprint != self.fingerprint:
            raise self._taken()
        return outcome

    def restore(self) -> tuple[Position, dict[str, Tensor]]:
        if not self.state.exists():
            return Position(self.fingerprint), {}
        with safe_open(self.state, "pt") as file:
            position = msgspec.json.decode(file.metadata()["position"], type=Position)
        if position.fingerprint != self.fingerprint:
            raise self._taken()
        return position, load_file(self.state)

    def store(self, position: Position, tensors: dict[str, Tensor]) -> None:
        draft = self.state.with_suffix(".draft")
        save_file(tensors, draft, {"position": msgspec.json.encode(position).decode()})
        _publish(draft, self.state)

    def draft_folder(self) -> Path:
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()
        return self._draft

    def finish(self, draft: Path, outcome: Outcome) -> None:
        """The outcome goes last: where it exists, the checkpoint is whole."""
        for path in sorted(path for path in draft.rglob("*") if path.is_file()):
            _publish(path, self.out / path.relative_to(draft))
        (draft / OUTCOME).write_bytes(msgspec.json.encode(outcome))
        _publish(draft / OUTCOME, self.out / OUTCOME)

    def _taken(self) -> InputError:
        return InputError(
            f"{self.out} holds a training run with other settings or data. "
            "Repeat those to resume it, or choose another folder."
        )


def _publish(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
    path.parent.mkdir(exist_ok=True)
    draft.replace(path)
