import math

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from evalsite.corpus.model import Dataset, Dialogue, Turn
from evalsite.errors import InputError
from generators.base import Setup
from generators.checkpoints import describe
from generators.registry import GENERATORS
from generators.settings import Prompt, Settings
from generators.training import trainer
from generators.training.fine_tuning import FineTuning
from generators.training.recipe import FINE_TUNE, Recipe
from tests.generators.neural import tiny

DATA = Dataset(d for split in tiny.four_dialogues().splits.values() for d in split[:2])
PROMPT = Prompt(history_turns=0)


def make_model(folder, kind):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.ByteLevel(False),
        decoders.ByteLevel(),
    )
    tokenizer.train_from_iterator(
        ["offer theater start time goodbye", *(e.turn.text for e in DATA.examples("train"))],
        trainers.BpeTrainer(
            special_tokens=["<end>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        ),
    )
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>").save_pretrained(folder)
    shared = {"vocab_size": tokenizer.get_vocab_size(), "eos_token_id": 0, "pad_token_id": 0}
    torch.manual_seed(0)
    if kind == "causal":
        model = GPT2LMHeadModel(
            GPT2Config(n_embd=32, n_layer=1, n_head=2, bos_token_id=0, **shared)
        )
    else:
        sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
        model = T5ForConditionalGeneration(T5Config(decoder_start_token_id=0, **sizes, **shared))
    model.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("kind", ["causal", "encoder-decoder"])
def test_a_tuned_model_resumes_overfits_and_runs_as_any_other(tmp_path, kind, monkeypatch):
    base = make_model(tmp_path / "base", kind)
    recipe = Recipe(FINE_TUNE, base_model=base, prompt=PROMPT, epochs=200, learning_rate=0.01)
    out, examples = tmp_path / "out", DATA.examples("train")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(trainer, "SAVE_SECONDS", 0)
        patch.setattr(trainer, "MAX_SAVING_SHARE", math.inf)
        trainer.train(DATA, recipe, out, lambda point: 1 / (point.step < 5))
    outcome = trainer.train(DATA, recipe, out)

    assert (describe(out).generator, describe(out).kind) == ("huggingface", kind)
    generator = GENERATORS.load("huggingface")(Setup(Settings(prompt=PROMPT), out))
    responses = generator.respond(examples)
    assert [response.text for response in responses] == [e.turn.text for e in examples]
    loss = sum(r.likelihood.loss for r in responses) / sum(r.likelihood.tokens for r in responses)
    assert loss == pytest.approx(outcome.best.dev_loss, abs=1e-4)


def test_every_reference_can_be_a_target(tmp_path):
    learner = FineTuning(Recipe(FINE_TUNE, base_model=make_model(tmp_path, "causal")))
    turns = (Turn("user", "Hi"), Turn("system", "one", references=("two",)))
    (example,) = Dialogue("d", turns).examples()
    first, second = (learner.prepare(example, reference) for reference in example.references)
    assert first[0] == second[0]
    assert [learner.tokenizer.decode(t).strip() for _, t in (first, second)] == [
        "one<end>",
        "two<end>",
    ]


def test_an_encoder_and_a_generator_cannot_swap_places(tmp_path):
    with pytest.raises(InputError, match="gpt2 model, not an encoder"):
        trainer.train(
            DATA, Recipe("bert", encoder=make_model(tmp_path / "gpt", "causal")), tmp_path / "out"
        )
    with pytest.raises(InputError, match="does not generate text"):
        trainer.train(
            DATA, Recipe(FINE_TUNE, base_model=tiny.make_bert(tmp_path / "bert")), tmp_path / "out"
        )
