"""Every generator, by name."""

from evalsite.plugins import Registry
from generators.base import Generator

GENERATORS: Registry[type[Generator]] = Registry(
    "generator",
    {
        "echo": "generators.echo:Echo",
        "template": "generators.template:Template",
        "retrieval": "generators.retrieval:Retrieval",
        "huggingface": "generators.huggingface.generator:HuggingFace",
        "trained": "generators.neural.generator:Trained",
        "endpoint": "generators.endpoint.generator:Endpoint",
        "guide": "generators.guide.generator:Guide",
        "nearest-landmark": "generators.guide.generator:NearestLandmark",
    },
)

# These need no checkpoint, and import no torch.
BASELINES = ("echo", "template", "retrieval")
GUIDES = ("guide", "nearest-landmark")


def added_generators() -> list[str]:
    """Those of other packages. They may import torch, so the web process never loads them."""
    return [name for name in GENERATORS.names() if name not in GENERATORS.built_in]
