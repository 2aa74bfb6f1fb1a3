import shutil
from functools import cache

import pytest

from generators.training.recipe import Recipe
from generators.training.trainer import train
from tests.generators.neural.tiny import four_dialogues, make_bert


@pytest.fixture(scope="session")
def overfitted(tmp_path_factory):
    """The checkpoint of an architecture that has learnt `four_dialogues` by heart."""

    @cache
    def checkpoint(architecture, graph):
        folder = tmp_path_factory.mktemp(architecture)
        encoder = make_bert(folder / "bert") if "bert" in architecture else ""
        epochs = 150 if architecture == "bert" else 120
        recipe = Recipe(architecture, graph, encoder=encoder, width=32, epochs=epochs)
        train(four_dialogues(), recipe, folder / "out")
        shutil.rmtree(folder / "bert", ignore_errors=True)  # a checkpoint needs nothing else
        return folder / "out"

    return checkpoint
