"""A few invented dialogues, and pretrained-looking models small enough to make on the spot."""

import random
import string

from evalsite.corpus.model import Act, Dataset, Dialogue, Turn
from generators.base import Setup
from generators.neural.generator import Trained
from generators.settings import Decoding, Settings

WORDS = "i want a film in is there at any what time the show starts goodbye thanks find"


def dialogue(name, split, theater, time, city="Oslo"):
    offer = (Act("offer", "theater", (theater,)), Act("offer", "start_time", (time,)))
    turns = (
        Turn("user", f"Is there a film in {city}?", (Act("inform", "city", (city,)),)),
        Turn("system", f"Try {theater}, at {time}.", offer),
        Turn("user", "Thanks!", (Act("thank_you"),)),
        Turn("system", "You're welcome.", (Act("goodbye"),)),
    )
    return Dialogue(name, turns, split)


def four_dialogues():
    """Dev repeats train, so that the best checkpoint is the most overfitted."""
    shows = [("Rex", "7:30"), ("The Odeon", "9 pm"), ("Lux 2", "noon"), ("Ritz", "8:15")]
    return Dataset(
        dialogue(f"d{i}", split, *show)
        for split in ("train", "dev")
        for i, show in enumerate(shows)
    )


def varied_dialogues(count=60, splits=("train", "dev")):
    """Values too many to learn by heart."""
    rng = random.Random(0)

    def name():
        words = (
            "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 7)))
            for _ in range(rng.randint(1, 4))
        )
        return " ".join(words).title()

    return Dataset(
        dialogue(f"d{i}", split, name(), f"{rng.randint(1, 6)}:{rng.randint(40, 59)}", name())
        for split in splits
        for i in range(count if split == "train" else 4)
    )


def generator(folder, **decoding):
    return Trained(Setup(Settings(Decoding(**decoding)), folder))


def texts(folder, examples, **decoding):
    return [response.text for response in generator(folder, **decoding).respond(examples)]


def uncased_tokenizer():
    from transformers import BertTokenizer

    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *letters, *".,:?!'"]
    pieces = dict.fromkeys(pieces + [f"##{letter}" for letter in letters])
    return BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, do_lower_case=True)


def make_bert(folder, positions=128, tokenizer=None):
    import torch
    from transformers import BertConfig, BertModel

    tokenizer = tokenizer or uncased_tokenizer()
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=positions,
    )
    BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
