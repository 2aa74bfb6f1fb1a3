"""The jobs that fill a run with responses: from a generator, or from a file."""

from collections.abc import Iterator, Sequence

from evalsite.corpus import model as corpus
from evalsite.corpus.outputs import read_outputs
from evalsite.jobs.attempt import Attempt
from evalsite.projects import uploads
from evalsite.projects.bulk import insert_rows
from evalsite.projects.importing import reading_uploads
from evalsite.runs.intake import local_folder
from evalsite.runs.models import Response, Run
from generators.base import Generator, Setup
from generators.registry import GENERATORS

FIELDS = ["run_id", "position", "text", "empty", "truncated", "loss", "tokens", "vocabulary"]


def chunks(start: int, size: int) -> Iterator[range]:
    """Small at first, so that progress shows early; then large, so that batches pack well.

    The bounds depend on position alone, so a resumed run makes the same batches.
    """
    while start < size:
        end = min(size, start + min(max(start, 16), 512))
        yield range(start, end)
        start = end


def store(run: Run, start: int, responses: Sequence[corpus.Response]) -> None:
    rows = []
    for position, response in enumerate(responses, start):
        known = response.likelihood
        likelihood = (known.loss, known.tokens, known.vocabulary) if known else (None, None, "")
        text = response.text
        rows.append((run.pk, position, text, not text.strip(), response.truncated, *likelihood))
    insert_rows(Response, FIELDS, rows)


def load_generator(run: Run) -> Generator:
    def training_examples() -> list[corpus.Example]:
        split = run.split.dataset.splits.filter(name="train").first()
        return split.read_examples() if split else []

    variant, checkpoint = run.variant, run.variant.checkpoint
    name = checkpoint.description["generator"] if checkpoint else variant.generator
    folder = local_folder(checkpoint) if checkpoint else None
    return GENERATORS.load(name)(Setup(variant.settings, folder, training_examples))


def generate_responses(attempt: Attempt) -> None:
    run = attempt.job.run
    attempt.begin("Loading")
    examples = run.split.read_examples()
    generator = load_generator(run)
    run.shown_input = generator.shown_input(examples[0])
    with attempt.commit(device=generator.device):
        run.save()
    done = run.responses.count()
    attempt.begin(f"Responding to examples {done + 1:,} to {run.size:,} on {generator.device}")
    attempt.update(**attempt.progress_fields(done / run.size))
    for chunk in chunks(done, run.size):
        responses = generator.respond(examples[chunk.start : chunk.stop])
        if len(responses) != len(chunk):
            raise ValueError(f"{len(responses)} responses came back for {len(chunk)} examples")
        with attempt.commit(**attempt.progress_fields(chunk.stop / run.size)):
            store(run, chunk.start, responses)


def read_responses(attempt: Attempt, columns: dict[str, str] | None = None) -> None:
    run = attempt.job.run
    if run.responses.exists():
        return
    attempt.begin("Matching the outputs to the examples")
    with reading_uploads(attempt):
        [path] = uploads.paths(attempt.job)
        responses = read_outputs(path, run.split.read_examples(), columns=columns)
    with attempt.commit():
        store(run, 0, responses)
        uploads.discard(attempt.job.uploads.all())
