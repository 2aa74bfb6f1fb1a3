import math

import pytest
import torch

from evalsite.corpus.model import Act, Dataset, Dialogue, Turn
from generators.neural.architectures import ARCHITECTURES
from generators.training.recipe import DEFAULT_ENCODER, Recipe
from generators.training.trainer import train
from tests.generators.neural import tiny

EXAMPLES = tiny.four_dialogues().examples("train")
UNSEEN = tiny.dialogue("new", "test", "AMC Loews Waterfront 22", "7:30").examples()


@pytest.mark.parametrize("graph", [False, True])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_overfits_and_survives_save_and_load(overfitted, architecture, graph):
    responses = tiny.generator(overfitted(architecture, graph)).respond(EXAMPLES)
    assert [response.text for response in responses] == [e.turn.text for e in EXAMPLES]
    assert all(0 < r.likelihood.loss < 0.5 * r.likelihood.tokens for r in responses)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_result_depends_on_the_rest_of_the_batch(overfitted, architecture):
    generator = tiny.generator(overfitted(architecture, True))
    examples = [*UNSEEN, *tiny.varied_dialogues(3).examples("train"), *EXAMPLES[:2]]
    for example, together in zip(examples, generator.respond(examples), strict=True):
        (alone,) = generator.respond([example])
        assert alone.text == together.text
        assert alone.likelihood.loss == pytest.approx(together.likelihood.loss, abs=1e-3)


@pytest.mark.parametrize("architecture", [n for n, a in ARCHITECTURES.items() if a.copy])
def test_copying_keeps_an_unseen_value_s_case_and_punctuation(tmp_path, architecture):
    encoder = tiny.make_bert(tmp_path / "bert")
    recipe = Recipe(architecture, encoder=encoder, width=32, epochs=25)
    train(tiny.varied_dialogues(), recipe, tmp_path / "out")
    assert tiny.texts(tmp_path / "out", UNSEEN[:1]) == ["Try AMC Loews Waterfront 22, at 7:30."]


def test_the_paper_s_word_by_word_copying_does_too(tmp_path):
    recipe = Recipe("bilstm-copy", preset="paper", width=32, learning_rate=0.01, epochs=3)
    train(tiny.varied_dialogues(400), recipe, tmp_path)
    unseen = tiny.dialogue("new", "test", "AMC McLoews", "6:45").examples()
    assert tiny.texts(tmp_path, unseen[:1]) == ["Try AMC McLoews, at 6:45."]


def test_a_published_uncased_vocabulary_does_too(tmp_path):
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    except OSError:
        pytest.skip(f"{DEFAULT_ENCODER} cannot be downloaded")
    encoder, tmp_path = tiny.make_bert(tmp_path / "bert", tokenizer=tokenizer), tmp_path / "out"
    recipe = Recipe("bert-copy", encoder=encoder, width=32, epochs=15)
    train(tiny.varied_dialogues(), recipe, tmp_path)
    assert tiny.texts(tmp_path, UNSEEN[:1]) == ["Try AMC Loews Waterfront 22, at 7:30."]


def test_without_copying_an_unseen_value_cannot_appear(overfitted):
    (text,) = tiny.texts(overfitted("bilstm", False), UNSEEN[:1], slot_search=True)
    assert text.startswith("Try")
    assert "Loews" not in text


def test_what_each_kind_of_model_reads(overfitted):
    last = EXAMPLES[1]
    assert tiny.generator(overfitted("bilstm", False)).shown_input(last) == (
        "[CLS] Thanks ! [SEP] <goodbye> [SEP]"
    )
    graph = "<city> city = Oslo <theater> theater = Rex <start_time> start time = 7 : 30"
    assert tiny.generator(overfitted("bilstm", True)).shown_input(last) == (
        f"[CLS] Thanks ! [SEP] <goodbye> [SEP] {graph} [SEP]"
    )
    assert tiny.generator(overfitted("hred", True)).shown_input(last).splitlines() == [
        "[CLS] Is there a film in Oslo ? [SEP]",
        "[CLS] Try Rex , at 7 : 30 . [SEP]",
        "[CLS] Thanks ! [SEP]",
        f"[CLS] {graph} [SEP]",
        "[CLS] <goodbye> [SEP]",
    ]


def test_perplexity_is_counted_alike_and_compared_among_those_that_copy_or_do_not(overfitted):
    likelihoods = [
        tiny.generator(overfitted(name, True)).respond(UNSEEN)[0].likelihood
        for name in ARCHITECTURES
    ]
    # Try AMC Loews Waterfront 22 , at 7 : 30 . and the end
    assert {x.tokens for x in likelihoods} == {12}
    kinds = {("copy" in n, x.vocabulary) for n, x in zip(ARCHITECTURES, likelihoods, strict=True)}
    assert len(kinds) == len({vocabulary for _, vocabulary in kinds}) == 2


@pytest.mark.parametrize("architecture", ["bilstm-copy", "bert-copy", "hred", "bert-hred-copy"])
def test_overlong_input_loses_its_oldest_part_and_says_so(overfitted, architecture):
    generator = tiny.generator(overfitted(architecture, True))
    long = Turn("user", "first " + "film " * 600 + "last")
    (example,) = Dialogue("d", (long, long, long, EXAMPLES[0].turn)).examples()
    shown = generator.shown_input(example)
    assert "first" not in shown
    assert "last" in shown
    assert "<offer> <theater> theater = Rex" in shown
    assert [r.truncated for r in generator.respond([example, EXAMPLES[0]])] == [True, False]


@pytest.mark.parametrize("architecture", ["bilstm-copy", "bert-copy", "hred-copy"])
def test_empty_and_strange_examples_get_a_response(overfitted, architecture):
    strange = (Act("", "", ("", " ")), Act("new", "未知", ("\x00", "[SEP]", "\u200b")))
    dialogues = [
        Dialogue("a", (Turn("system", ""),)),
        Dialogue("b", (Turn("system", "x", strange),)),
    ]
    responses = tiny.generator(overfitted(architecture, True)).respond(
        Dataset(dialogues).examples()
    )
    assert all(0 < response.likelihood.loss < 1000 for response in responses)


@pytest.mark.parametrize(
    "decoding", [{"strategy": "beam"}, {"strategy": "sample", "top_p": 0.3}, {"slot_search": True}]
)
def test_every_search_finds_what_was_learnt(overfitted, decoding):
    found = tiny.texts(overfitted("hred-copy", True), EXAMPLES, **decoding)
    assert found == [example.turn.text for example in EXAMPLES]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_on_a_gpu(overfitted, architecture):
    generator = tiny.generator(overfitted(architecture, True))
    responses = generator.respond(EXAMPLES)
    assert generator.device != "CPU"
    assert [response.text for response in responses] == [e.turn.text for e in EXAMPLES]
    assert all(math.isfinite(response.likelihood.loss) for response in responses)
