from django.urls import reverse

from evalsite.corpus.model import Response, TracedToken
from evalsite.corpus.native import encode
from evalsite.runs.responding import store
from tests.generators.grounded import clubs
from tests.runs.test_variants import TRAINING, add
from tests.support.project import add_dataset, add_outputs, work_off_jobs


def example_page(editor, split):
    return editor.get(reverse("example", args=[split.dataset.project_id, split.pk, 0])).text


def test_the_form_trains_kg_copy_once_and_the_page_shows_what_it_copied(project, editor):
    dialogues = [d for split in clubs.league(20).splits.values() for d in split]
    dialogues.append(clubs.dialogue(0, "test", "Vigo", "Iñigo <b>Peña", "Sol"))
    dataset = add_dataset(project, b"\n".join(map(encode, dialogues)))
    chosen = {"architectures": "kg-copy", "graph": ["off", "on"], "width": 32, "epochs": 40}
    add(editor, project, "train", **TRAINING | chosen, dataset=dataset.pk, run_on_test="on")
    work_off_jobs()

    variant = project.variants.get()
    assert "new-entity F1 100.00" in editor.get(variant.get_absolute_url()).text
    first = variant.runs.get().responses.first()
    assert ("Vigo", "coach", "Iñigo <b>Peña") in [token.source for token in first.trace]
    page = example_page(editor, dataset.splits.get(name="test"))
    assert "<code><bdi>Iñigo &lt;b&gt;Peña</bdi></code>" in page
    assert "<b>Peña" not in page


def test_each_kind_of_source_is_stored_and_put_into_words(split, editor):
    run = add_outputs(split, "traced", ["x"] * split.examples)
    assert "Where each token came from" not in example_page(editor, split)

    trace = [
        TracedToken("At\0", 0.014),
        TracedToken("Rex", 0.9, "user", ("is", "Rex", "open")),
        TracedToken("7:30", 1.0, "act", ("offer", "time", "7:30")),
        TracedToken("Oslo", 0.6, "graph", ("user", "city", "Oslo")),
    ]
    run.responses.filter(position=0).delete()
    store(run, 0, [Response("At Rex 7:30 Oslo", trace=tuple(trace))])
    assert run.responses.first().trace == trace
    page = example_page(editor, split)
    assert page.count('class="copied"') == 3
    for words in ("gate </span>0.01", "is <mark>Rex</mark> open", "offer(time=7:30)", "graph's"):
        assert words in page
