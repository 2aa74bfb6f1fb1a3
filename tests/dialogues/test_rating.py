"""Live evaluation and the rating of stored dialogues, by simulated annotators."""

import json
import zipfile
from collections import Counter
from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone
from scipy import stats

import evalsite
from annotation.dialogues.models import Item, Task
from annotation.dialogues.results import study_board
from evalsite.conversations import dispatching
from evalsite.conversations.models import Message
from evalsite.runs.variants import add_variant, run_baseline
from tests.support.project import work_off_jobs, write_replies


@pytest.fixture
def variants(project):
    names = {"secret-one": "echo", "secret-two": "template", "secret-three": "echo"}
    return [add_variant(project, name, generator=kind).pk for name, kind in names.items()]


def say(talker, text):
    assert not talker.send(text)
    write_replies()
    Item.objects.update(shown_at=timezone.now())
    return talker.look()


def test_variants_are_even_hidden_and_compared_unpaired(begin, api, split, editor, tmp_path):
    runs = [run_baseline(split, name) for name in ["echo", "template"]]
    work_off_jobs()
    chosen, topics = [run.variant_id for run in runs], [{"title": "Tea"}, {"title": "Taxis"}]
    study, talkers = begin(
        8, kind="live", variants=chosen, topics=topics, dialogues=4, turns=1, board=split.pk
    )
    given = {0: [5, 4, 5, 3], 1: [1, 2, 2, 3]}
    left = {system: iter(values) for system, values in given.items()}
    for one in talkers:
        assert "moved on" in one.next().do("rate", **{"success-0": 1, "overall-0": 5})
        assert "echo" not in say(one, "Hello").page and "template" not in one.page
        assert "Nothing was saved" in one.do("rate", **{"success-0": 1, "overall-0": 99})
        (system,) = study.items.last().systems
        form = {"do": "rate", "task": 1, "success-0": 1 - system, "overall-0": next(left[system])}
        assert not one.post(**form) and not one.post(**form)
    assert talkers[0].look().step == "over"
    cells = Counter((item.systems[0], item.conversation.topic_id) for item in study.items.all())
    assert list(cells.values()) == [2] * 4

    board = study_board(study)
    assert [board.cell(name, "overall").value for name in ("echo", "template")] == [4.25, 2]
    (found,) = (one for one in board.comparisons if one.metric == "overall")
    assert "unpaired" in found.test
    # Four against four can be arranged in 70 ways, so no p below 2 / 70 is believed.
    welch = stats.ttest_ind(*given.values(), equal_var=False).pvalue
    assert found.p == pytest.approx(max(welch, 2 / 70))

    (tmp_path / "r.csv").write_bytes(api.get(f"dialogue-studies/{study.pk}/ratings"))
    assert evalsite.ratings(tmp_path / "r.csv").cell("echo", "overall").value == 4.25
    home = f"/projects/{study.project_id}/"
    assert f"{study.name}, live" in editor.get(home).text
    for page in ["significance/", "slices/", "compare/", "examples/", "correlations/"]:
        assert (
            editor.get(f"{home}{page}", {"sort": f"{study.name}, live: overall"}).status_code == 200
        )
    bundle = zipfile.ZipFile(BytesIO(api.get(f"splits/{split.pk}/leaderboard/bundle")))
    (ratings,) = (name for name in bundle.namelist() if name.startswith("ratings/"))
    assert bundle.read(ratings).count(b"overall") == 8
    assert "4.25" in editor.get(study.get_absolute_url()).text
    api.delete(f"variants/{chosen[0]}?confirm=true", 409)


def test_no_wait_tells_which_variant_is_shown(begin, variants):
    _, (one,) = begin(1, kind="live", variants=variants, turns=2, least_wait=0)
    one.next().send("Parrot this")
    first = list(Message.objects.filter(position=1))
    assert len(first) == 3
    Message.objects.filter(pk=first[0].pk).update(state="done", text="Quick reply", seconds=0.01)
    assert one.look().step == "waiting" and "Quick reply" not in one.page
    Message.objects.open().update(state="done", text="Not shown", seconds=40)
    assert "Quick reply" in one.look().page and "Not shown" not in one.page

    one.send("And this")
    write_replies()
    assert Message.objects.filter(position=3, state="done").count() == 1
    assert one.look().step == "waiting"
    item = Item.objects.get()
    assert item.shown_at - item.moved_at == timedelta(seconds=50)


def test_a_worker_keeps_all_of_a_studys_variants_loaded(begin, project, settings):
    chosen = [add_variant(project, f"v{n}", generator="echo").pk for n in range(6)]
    _, (one,) = begin(1, kind="live", variants=chosen)
    one.next().send("Hello")
    dispatching.hand_out()
    settings.CHAT_MODELS = 2  # What the administrator sets is a limit.
    assert len(list(iter(lambda: dispatching.claim("worker"), None))) == 2
    settings.CHAT_MODELS = 0
    assert len(list(iter(lambda: dispatching.claim("worker"), None))) == 4


def test_two_side_by_side_give_ratings_and_a_preference(begin, api, variants, tmp_path):
    own = [{"title": "Tone", "question": "Which tone?", "scale": "label", "points": "warm\ncold"}]
    study, talkers = begin(
        3,
        kind="live",
        variants=variants,
        side_by_side=True,
        dialogues=2,
        turns=1,
        built_in=[],
        own_criteria=own,
    )
    for one in talkers:
        say(one.next(), "Hello")
        sides = study.items.last().systems
        winner = "AB"[sides.index(min(sides))]
        assert not one.do("rate", preference=winner, **{"tone-0": "warm", "tone-1": "warm"})
    assert sorted(sorted(item.systems) for item in study.items.all()) == [[0, 1], [0, 2], [1, 2]]
    board = study_board(study)
    strengths = [board.cell(name, "preference").value for name in study.system_names()]
    assert strengths[0] > strengths[1] > strengths[2]
    assert board.cell("secret-one", "tone: warm").value == 100
    assert api.get(f"dialogue-studies/{study.pk}/dialogues").count(b"\n") == 6
    assert api.get(f"dialogue-studies/{study.pk}/ratings?preferences=true").count(b"\n") == 4
    (tmp_path / "r.csv").write_bytes(api.get(f"dialogue-studies/{study.pk}/ratings"))
    assert evalsite.ratings(tmp_path / "r.csv").cell("secret-one", "tone: cold").value == 0
    sheet = api.get(f"dialogue-studies/{study.pk}/datasheet.md").decode()
    for part in ["secret-one: 2 rated.", "Which tone?", "Which assistant was better?", "9 count"]:
        assert part in sheet


def test_a_failed_reply_names_no_variant_and_frees_its_place(begin, project, plugin):
    moody = add_variant(project, "secret", generator="moody")
    study, (one,) = begin(1, kind="live", variants=[moody.pk], dialogues=1, turns=1)
    one.next().do("skip")
    assert say(one, "raise").step == "failed" and "KeyError" not in one.page
    one.do("again")
    assert one.step == "waiting"
    write_replies()
    Item.objects.update(shown_at=timezone.now())
    one.look().do("skip")
    assert "not your fault" in one.page and one.step == "next"
    assert not study_board(study).headings


def test_a_failed_extra_reply_is_rated_and_other_failures_are_told(begin, api, project, plugin):
    moody = add_variant(project, "secret", generator="moody")
    study, (one, other, leaver) = begin(3, kind="live", variants=[moody.pk], turns=1)
    say(say(one.next(), "Hello"), "raise").do("skip")
    assert one.step == "failed" and "End this conversation" not in one.page
    assert not one.do("rate", **{"success-0": 0, "overall-0": 2})
    (line,) = api.get(f"dialogue-studies/{study.pk}/dialogues").splitlines()
    assert len(json.loads(line)["turns"]) == 2

    def cell():
        study.refresh_from_db()
        return study_board(study).cell("secret", "overall")

    say(leaver.next(), "Hello")
    assert cell().value == 2 and "leaves out" not in cell().note
    say(other.next(), "raise").do("skip")
    assert "leaves out 1 conversation in" in cell().note
    Task.objects.update(active_at=timezone.now() - timedelta(hours=1))
    assert "leaves out 2 conversations" in cell().note


def test_a_variant_that_always_fails_takes_only_its_share(begin, variants):
    study, talkers = begin(6, kind="live", variants=variants[:2], dialogues=2, turns=1)
    for one in talkers[:5]:
        one.next()
        if study.items.last().systems == [0]:
            Item.objects.filter(pk=study.items.last().pk).update(state=Item.State.ABANDONED)
    begun = [item.systems[0] for item in study.items.order_by("pk")]
    assert (sorted(begun[:4]), begun[4:]) == ([0, 0, 1, 1], [0])
    talkers[5].next()
    assert study.items.count() == 5


def test_stored_dialogues_are_rated_whole(begin, split):
    splits = list(split.dataset.splits.exclude(name="train"))
    study, talkers = begin(
        3, kind="stored", splits=[one.pk for one in splits], dialogues=3, raters=2
    )
    while busy := [one for one in talkers if one.look().step == "next"]:
        for one in busy:
            if one.next().step == "rate":
                item = study.annotators.get(token=one.address.split("/")[-2]).tasks.last().item
                assert one.page.count('class="turn ') == len(item.stored.dialogue.turns)
                one.do("rate", **{"success-0": 1, "overall-0": 2 + item.systems[0]})
    board = study_board(study)
    cells = [board.cell(name, "overall") for name in study.system_names()]
    assert [(cell.value, cell.n) for cell in cells] == [(2, 3), (3, 3)]
    assert {item.tasks.count() for item in study.items.all()} == {2}


@pytest.mark.parametrize("kind", ["relay", "pairs", "live", "stored"])
def test_the_form_makes_each_kind(editor, project, split, variants, kind):
    address = f"/projects/{project.pk}/studies/dialogues/new/{kind}/"
    form = {"name": "S", "dialogues": 2, "turns": 2, "raters": 1, "least_wait": 1}
    assert editor.post(address, form).context["form"].errors
    form |= {"topics_from": split.pk, "variants": variants, "splits": [split.pk]}
    form |= {"title_0": "Wit", "question_0": "Was it witty?", "scale_0": "yes_no"}
    page = editor.post(address, form, follow=True)
    study = page.context["study"]
    assert study.kind == kind and len(study.design.criteria) == (kind in ("live", "stored"))
    assert (study.topics.first().knowledge == ()) == (kind == "stored")
