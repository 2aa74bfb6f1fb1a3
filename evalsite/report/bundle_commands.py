"""The shell commands that give a bundle's numbers again."""

import shlex
from collections.abc import Sequence

from evalsite.metrics.options import as_text
from evalsite.report.suite_files import Part, SplitFiles, StudyFiles
from evalsite.stats.method import Method


def script(commands: Sequence[list[str]], method: Method) -> str:
    testing = ["--test", method.test, "--level", str(method.level), "--seed", str(method.seed)]
    testing += ["--samples", str(method.samples)] if method.samples else []
    lines = (
        shlex.join(["evalsite", *command, *testing, "--out", f"results-{number}.json"])
        for number, command in enumerate(commands, 1)
    )
    return "\n".join(["set -e", *lines, ""])


def score_command(files: SplitFiles) -> list[str]:
    assert isinstance(files.dataset, str) and isinstance(files.outputs, dict)
    options = {k: v for k, v in files.metric_options.items() if not isinstance(v, dict)}
    return [
        *("score", files.dataset, *files.outputs.values()),
        *(f"--output-column={field}={name}" for field, name in files.output_columns.items()),
        *("--split", files.split, "--metrics", ",".join(files.metrics)),
        *(["--limit", str(files.limit)] if files.limit else []),
        *(["--tokenizer", files.tokenizer] if files.tokenizer else []),
        *(f"--metric-option={key}={as_text(value)}" for key, value in options.items()),
        *(f"--scores={path}" for path in files.scores),
        *_directions(files),
        *["--lowercase"] * files.lowercase,
        *["--stem"] * files.stem,
    ]


def ratings_command(files: StudyFiles) -> list[str]:
    return [
        *("ratings", files.ratings),
        *(f"--column={field}={name}" for field, name in files.columns.items()),
        *(["--bounds", *map(str, files.bounds)] if files.bounds else []),
        *(["--scale", files.scale] if files.scale else []),
        *_directions(files),
        *["--z-scores"] * files.z_scores,
    ]


def _directions(files: Part) -> list[str]:
    lower = [f"--lower-is-better={key}" for key in files.lower_is_better]
    return lower + [f"--higher-is-better={key}" for key in files.higher_is_better]
