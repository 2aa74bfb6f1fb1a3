"""The conversational-graph paper's architectures, as three factors, and the KG-Copy paper's.

No torch here: the site imports it.
"""

from typing import Literal

from msgspec import Struct


class Architecture(Struct, frozen=True):
    title: str
    section: str  # of the paper
    encoder: Literal["lstm", "bert", "memory"]
    copy: bool
    hierarchical: bool


ARCHITECTURES = {
    "bilstm": Architecture("Bi-LSTM", "3.2", "lstm", False, False),
    "bilstm-copy": Architecture("Bi-LSTM with copying", "3.3", "lstm", True, False),
    "bert": Architecture("BERT", "3.4", "bert", False, False),
    "bert-copy": Architecture("BERT with copying", "3.5", "bert", True, False),
    "hred": Architecture("HRED", "3.6", "lstm", False, True),
    "hred-copy": Architecture("HRED with copying", "3.7", "lstm", True, True),
    "bert-hred-copy": Architecture("BERT HRED with copying", "3.8", "bert", True, True),
}
# These read the history and the knowledge graph, and no acts.
GROUNDED = {
    "kg-copy": Architecture("KG-Copy", "4", "lstm", True, False),
    "mem2seq": Architecture("Mem2Seq", "6", "memory", True, False),
}
TRAINABLE = ARCHITECTURES | GROUNDED
