"""Every metric, by name. Other packages add theirs under the entry point `evalsite.metrics`."""

from evalsite.metrics.base import Metric
from evalsite.plugins import Registry

METRICS: Registry[type[Metric]] = Registry(
    "metric",
    {
        "bleu": "evalsite.metrics.bleu:Bleu",
        "chrf": "evalsite.metrics.chrf:Chrf",
        "rouge1": "evalsite.metrics.rouge:Rouge1",
        "rouge2": "evalsite.metrics.rouge:Rouge2",
        "rougeL": "evalsite.metrics.rouge:RougeL",
        "entity_f1": "evalsite.metrics.entity_f1:EntityF1",
        "new_entity_f1": "evalsite.metrics.entity_f1:NewEntityF1",
        "entity_f1_mem2seq": "evalsite.metrics.entity_f1:Mem2SeqEntityF1",
        "slot_error": "evalsite.metrics.slot_error:SlotError",
        "perplexity": "evalsite.metrics.perplexity:Perplexity",
        "bleurt": "evalsite.metrics.bleurt:Bleurt",
    },
)

DEFAULT_METRICS = (
    "bleu",
    "chrf",
    "rouge1",
    "rouge2",
    "rougeL",
    "entity_f1",
    "new_entity_f1",
    "slot_error",
    "perplexity",
)
