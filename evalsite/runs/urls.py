from django.urls import path

from evalsite.runs.views import imported_scores, runs, understanding, variants

inside = [
    path("variants/", variants.index, name="variants"),
    path("variants/new/<slug:kind>/", variants.new, name="variant-new"),
    path("variants/preview/", variants.preview, name="prompt-preview"),
    path("variants/<int:variant_id>/", variants.detail, name="variant"),
    path("variants/<int:variant_id>/copy/", variants.copy, name="variant-copy"),
    path("variants/<int:variant_id>/export/", variants.export, name="variant-export"),
    path("variants/<int:variant_id>/rename/", variants.rename, name="variant-rename"),
    path("variants/<int:variant_id>/delete/", variants.delete, name="variant-delete"),
    path("variants/nlu/", understanding.index, name="nlu-models"),
    path("variants/nlu/new/", understanding.new, name="nlu-new"),
    path("variants/nlu/upload/", understanding.upload, name="nlu-upload"),
    path("variants/nlu/<int:nlu_id>/label/", understanding.label, name="nlu-label"),
    path("variants/nlu/<int:nlu_id>/variant/", understanding.add_variant, name="nlu-variant"),
    path("variants/nlu/<int:nlu_id>/export/", understanding.export, name="nlu-export"),
    path("variants/nlu/<int:nlu_id>/delete/", understanding.delete, name="nlu-delete"),
    path("runs/", runs.index, name="runs"),
    path("runs/new/", runs.new, name="run-new"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("runs/<int:run_id>/export/", runs.export, name="run-export"),
    path("runs/<int:run_id>/delete/", runs.delete, name="run-delete"),
    path("splits/<int:split_id>/metrics/", runs.scoring, name="scoring"),
    path("splits/<int:split_id>/scores/", imported_scores.edit, name="imported-scores"),
]
