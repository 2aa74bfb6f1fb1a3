"""Training a grid of architectures, with and without the graph, for several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from django.db.models import QuerySet
from msgspec import structs

from evalsite.errors import FieldError, InputError
from evalsite.projects.models import Dataset, Project, Upload
from evalsite.projects.uploads import hand_over
from evalsite.runs.models import Variant
from evalsite.runs.training import start_training
from evalsite.runs.variants import start_run
from generators.applicability import effective
from generators.neural.architectures import GROUNDED, TRAINABLE
from generators.settings import Settings
from generators.training.recipe import FINE_TUNE, Recipe

LARGEST_GRID = 200
# The fields of a recipe that all the models of a grid have in common.
COMMON_FIELDS = [
    "preset",
    "encoder",
    "epochs",
    "minutes",
    "patience",
    "width",
    "batch_size",
    "learning_rate",
]


@dataclass(frozen=True)
class Grid:
    common: Recipe  # Only its `COMMON_FIELDS` count.
    architectures: Sequence[str]
    graphs: Sequence[bool]
    seeds: Sequence[int]
    vectors: Sequence[Upload] = ()
    base_model: str = ""  # A model on the Hub to fine-tune.
    base_variant: Variant | None = None  # A checkpoint of the project to fine-tune.


def training_sets(project: Project) -> QuerySet[Dataset]:
    return project.datasets.filter(ready=True, splits__name="train").order_by("-pk")


def tunable_variants(project: Project) -> QuerySet[Variant]:
    return project.variants.filter(checkpoint__description__generator="huggingface")


def start_grid(
    dataset: Dataset,
    grid: Grid,
    settings: Settings,
    *,
    run_on_test: bool = True,
    limit: int | None = None,
) -> list[Variant]:
    """Call while `changing` the project. `limit` caps the examples of the runs on test."""
    seeds = list(dict.fromkeys(grid.seeds))
    cells = list(product(_recipes(grid, settings), seeds))
    if not 1 <= len(cells) <= LARGEST_GRID:
        raise InputError(f"This makes {len(cells)} models. Choose from 1 to {LARGEST_GRID}.")
    if len(grid.vectors) > 1:
        raise InputError("Give one file of word vectors.")
    recipes = [recipe for (recipe, _), _ in cells]
    _check_each_choice_is_read(grid, recipes)
    fine_tunes = any(recipe.architecture == FINE_TUNE for recipe in recipes)
    settings = effective(settings, "huggingface" if fine_tunes else "trained")
    test = dataset.splits.filter(name="test", examples__gt=0).first()
    if grid.vectors:
        hand_over(list(grid.vectors), None)
    variants = []
    for (recipe, base), seed in cells:
        variant = start_training(
            dataset,
            recipe.name + (f" seed {seed}" if len(seeds) > 1 else ""),
            structs.replace(recipe, seed=seed),
            effective(settings, recipe.generator, inherited=settings),
            base=base.checkpoint if base else None,
            vectors=grid.vectors[0] if recipe.vectors else None,
        )
        variants.append(variant)
        if test and run_on_test:
            start_run(variant, test, limit)
    return variants


def _check_each_choice_is_read(grid: Grid, recipes: list[Recipe]) -> None:
    chosen = {
        "graph": all(grid.graphs),
        "vectors": bool(grid.vectors),
        "encoder": grid.common.encoder != Recipe().encoder,
        "width": grid.common.width is not None,
    }
    for name in filter(chosen.get, chosen):
        if not any(recipe.reads(name) for recipe in recipes):
            raise FieldError(name, f"None of these models reads '{name}'. Leave it at its default.")


def _recipes(grid: Grid, settings: Settings) -> list[tuple[Recipe, Variant | None]]:
    """The grid before its seeds. Each recipe comes with the variant that it fine-tunes, if any."""
    common = {name: getattr(grid.common, name) for name in COMMON_FIELDS}
    recipes: list[tuple[Recipe, Variant | None]] = []
    cells = product(grid.architectures, grid.graphs)
    # A grounded model reads no conversational graph, so it is trained once.
    for name, graph in dict.fromkeys((n, g and n not in GROUNDED) for n, g in cells):
        reads_vectors = grid.vectors and TRAINABLE[name].encoder == "lstm"
        vectors = grid.vectors[0].name if reads_vectors else ""
        recipes.append((Recipe(name, graph, vectors=vectors, **common), None))
    for model, base in [(grid.base_model, None), (grid.base_variant, grid.base_variant)]:
        if model:
            recipe = Recipe(FINE_TUNE, base_model=str(model), prompt=settings.prompt, **common)
            recipes.append((recipe, base))
    return recipes
