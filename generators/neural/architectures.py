"""The architectures of the conversational-graph paper, as combinations of three factors.

No torch here: the site imports it.
"""

from typing import Literal

from msgspec import Struct


class Architecture(Struct, frozen=True):
    title: str
    section: str  # of the paper
    encoder: Literal["lstm", "bert"]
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
