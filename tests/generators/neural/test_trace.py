import pytest

from evalsite.corpus.model import Act, Dialogue, Turn
from generators.base import Setup
from generators.neural.architectures import ARCHITECTURES
from generators.neural.generator import Trained
from generators.neural.manifest import Manifest, Vocabulary
from generators.neural.reader import NOTHING, Reader
from generators.training.recipe import Recipe
from generators.training.trainer import train
from tests.generators.neural import tiny

EXAMPLES = tiny.four_dialogues().examples("train")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_copying_model_traces_each_token_if_asked(overfitted, architecture):
    folder = overfitted(architecture, True)
    assert not tiny.generator(folder).respond(EXAMPLES[:1])[0].trace
    for response in Trained(Setup(folder=folder, traces=True)).respond(EXAMPLES):
        spelled = "".join(token.text for token in response.trace).replace(" ", "")
        assert spelled == response.text.replace(" ", "") * ARCHITECTURES[architecture].copy
        assert all(token.text in "".join(token.source) for token in response.trace if token.origin)


def test_an_unseen_value_is_traced_to_its_act(tmp_path):
    train(tiny.varied_dialogues(), Recipe("bilstm-copy", width=32, epochs=25), tmp_path)
    examples = tiny.dialogue("new", "test", "AMC Loews 22", "7:30").examples()
    response, _ = Trained(Setup(folder=tmp_path, traces=True)).respond(examples)
    assert [(t.text, round(t.gate), t.origin, t.source) for t in response.trace[:2]] == [
        ("Try", 0, "", ()),
        ("AMC Loews 22", 1, "act", ("offer", "theater", "AMC Loews 22")),
    ]


def test_where_each_position_stands():
    vocabulary = Vocabulary((), (), (), ())
    reader = Reader(Manifest(1, "hred-copy", True, 8, 4, 4, True, True, 64, vocabulary))
    turns = (
        Turn("system", "Where?"),
        Turn("user", "In Oslo, please", (Act("inform", "city", ("Oslo",)),)),
        Turn("system", "", (Act("request", "time"),)),
    )
    source = reader.read(Dialogue("d", turns).examples()[1])
    assert [reader.origin(source, i) for i, unit in enumerate(source.units) if unit != NOTHING] == [
        ("system", ("", "Where", "?")),
        ("system", ("Where", "?", "")),
        ("user", ("", "In", "Oslo, please")),
        ("user", ("In", "Oslo", ", please")),
        ("user", ("In Oslo", ",", "please")),
        ("user", ("In Oslo,", "please", "")),
        ("graph", ("user", "city", "")),
        ("graph", ("user", "city", "Oslo")),
        ("graph", ("user", "city", "Oslo")),
        ("act", ("request", "time", "")),
    ]
