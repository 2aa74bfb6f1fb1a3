from generators.neural.grounded.kg_copy import KgCopy
from generators.neural.grounded.layers import GroundedNetwork
from generators.neural.grounded.mem2seq import Mem2Seq
from generators.neural.grounded.sentient import PaperKgCopy
from generators.neural.manifest import Manifest


def grounded_network(manifest: Manifest, dropout: float = 0.0) -> GroundedNetwork:
    if manifest.architecture == "mem2seq":
        return Mem2Seq(manifest, dropout)
    return (KgCopy if manifest.matching else PaperKgCopy)(manifest, dropout)
