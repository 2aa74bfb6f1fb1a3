"""Studies of preferences, labels and error spans, through the rating page's own requests."""

import csv
import io
from collections import Counter
from itertools import combinations
from zipfile import ZipFile

import pytest
from django.urls import reverse

import evalsite
from annotation.criteria import READY_MADE, custom
from annotation.datasheet import datasheet
from annotation.exporting import as_csv
from annotation.models import Study
from annotation.quality import progress, survey
from annotation.results import study_board, study_columns
from annotation.schemas import Options
from annotation.studies import set_closed, update_study
from evalsite.errors import InputError
from evalsite.leaderboard.boards import Choices
from evalsite.leaderboard.bundles import bundle_of
from evalsite.leaderboard.scope import Scope
from evalsite.report.board import build_leaderboard
from tests.annotation.raters import FLUENCY, Rater, add_runs, add_study, counted_ratings
from tests.annotation.test_results import imported
from tests.api.callers import Caller

PREFERENCE, RANKING, ERRORS = ((READY_MADE[key],) for key in ("preference", "ranking", "errors"))
TONE = custom("Tone", "How does it sound?", "label", ("kind", "rude (bad)"))
FAULTS = custom("Faults", "Which apply?", "labels", ("vague", "too long"))


def alphabetical(texts):
    return [1 + sum(other < text for other in texts) for text in texts]


def numbers(board):
    cells = {(row.name, cell.key): cell for row in board.rows for cell in row.cells}
    return {key: cell.value for key, cell in cells.items() if cell.value}


def offline(study, tmp_path, **choices):
    (tmp_path / "ratings.csv").write_bytes(b"".join(as_csv(study, **choices)))
    return evalsite.ratings(tmp_path / "ratings.csv")


def test_every_pair_meets_equally_often_on_each_side(project):
    study = add_study(add_runs(project, 12, "abcd"), criteria=PREFERENCE, pairs=2, overlap=2)
    for _ in range(2):
        Rater(study, judge=alphabetical).rate_all()
    rows = counted_ratings(study)
    assert set(Counter((r.system, r.opponent) for r in rows if r.rater == "A01").values()) == {2}
    sides = [{(r.unit, r.system, r.opponent) for r in rows if r.rater == n} for n in ("A01", "A02")]
    assert sides[0] == {(unit, b, a) for unit, a, b in sides[1]}
    board = study_board(study)
    assert [row.name for row in board.rows] == list("abcd")
    assert board.agreement[0].alpha == 1 and [one.agreement for one in survey(study)] == [100, 100]


@pytest.mark.parametrize("criteria, pairs", [(PREFERENCE, 6), (RANKING, 0)])
def test_identical_responses_tie_and_an_empty_one_loses_unseen(project, tmp_path, criteria, pairs):
    runs = add_runs(project, 4, (), a=["same"] * 4, b=["same"] * 4, c=["worse"] * 4, d=[""] * 4)
    study = add_study(runs, Options(check_every=2), criteria=criteria, pairs=pairs, overlap=2)
    for _ in range(2):
        Rater(study, judge=alphabetical).rate_all()
    assert {(r.system, r.opponent) if r.answers[criteria[0].key] else (r.opponent, r.system)
            for r in counted_ratings(study)} == {("a", "c"), ("b", "c")}  # fmt: skip
    board = study_board(study)
    assert [row.cells[0].n for row in board.rows] == [3 * 4 * 2] * 4
    assert (board.agreement[0].responses, [row.name for row in board.rows]) == (4, list("abcd"))
    assert numbers(offline(study, tmp_path, everything=True)) == pytest.approx(numbers(board))
    again = imported(study.split, b"".join(as_csv(study)))
    assert numbers(study_board(again)) == pytest.approx(numbers(board))
    (column, _) = study_columns(study.split, {run.variant.name: run for run in runs[1:3]})
    assert [row.cells[0].n for row in build_leaderboard([column]).rows] == [8, 8]


def test_preferences_reach_the_pages_the_api_and_a_bundle(project, editor, tmp_path):
    study = add_study(add_runs(project, 6, "abc"), criteria=PREFERENCE)
    rater = Rater(study, judge=alphabetical)
    rater.send("skip", task=rater.task["number"], reason="odd")
    rater.rate_all()
    assert "100% of 5" in editor.get(study.get_absolute_url()).text
    assert "wins 50.0%" in editor.get(project.get_absolute_url()).text
    position = study.items.get(number=1).position
    assert (
        "lost to a"
        in editor.get(reverse("example", args=[project.pk, study.split_id, position])).text
    )
    for page in ("significance", "slices", "correlations", "compare", "examples"):
        assert (
            editor.get(reverse(page, args=[project.pk]), {"sort": "Pilot: preference"}).status_code
            == 200
        )
    first, *_, skip = Caller(project).get(f"studies/{study.pk}/ratings?everything=true")["items"]
    assert first["values"] == {"preference": "a" if first["system"] < first["opponent"] else "b"}
    assert (skip["status"], skip["skip_reason"], skip["values"]) == ("skipped", "odd", {})

    ZipFile(io.BytesIO(b"".join(bundle_of(Scope(study.split), Choices())))).extractall(tmp_path)
    assert "criteria=preference" in (tmp_path / "commands.sh").read_text()
    again = evalsite.ratings(
        tmp_path / "ratings" / "Pilot.jsonl", columns={"criteria": "preference"}
    )
    assert numbers(again) == pytest.approx(numbers(study_board(study)))


def test_a_ranking_can_be_reopened_changed_and_late(project):
    study = add_study(add_runs(project, 2, "abcdef"), criteria=RANKING)
    rater = Rater(study, judge=alphabetical)
    for bad in ([1, 2], [1, 2, 3, 4, 6], 3, [1, 2, 3, 4, True]):
        assert rater.post("save", task=1, answers=[rater.answer(0, value=bad)]).status_code == 400
    rater.rate_one(value=[1, 1, 3, 5, 4])
    assert rater.send("open", task=1)["task"]["sheets"][0]["values"] == {"ranking": [1, 1, 3, 5, 4]}
    rater.send("save", task=1, answers=[rater.answer(0)])
    set_closed(study, True)
    rater.rate_one()
    assert len(counted_ratings(study)) == len([*combinations(range(5), 2)])
    set_closed(study, False)
    rows = counted_ratings(study)
    assert len(rows) == 20 and all(r.answers["ranking"] == (r.system < r.opponent) for r in rows)


def test_adaptive_pairs_go_to_the_systems_that_are_close(project):
    def judge(texts):
        # Only b and c are close: each wins on every other example.
        worth = {"a": 0, "b": 1 + 2 * (int(texts[0].split()[1]) % 2), "c": 2, "d": 4}
        return alphabetical([worth[text[0]] for text in texts])

    study = add_study(
        add_runs(project, 90, "abcd"), criteria=PREFERENCE, pairs=1, adaptive_pairs=True
    )
    Rater(study, judge=judge).rate_all()
    met = Counter("".join(sorted(r.system + r.opponent)) for r in counted_ratings(study))
    # With even pairs, each would meet 15 times.
    assert met["ad"] < 15 and met["ab"] + met["bc"] + met["cd"] > 45
    assert progress(study) == (90, 90)


@pytest.mark.parametrize(
    "design, message",
    [
        ({"criteria": PREFERENCE + FLUENCY}, "a study of their own"),
        ({"criteria": PREFERENCE + RANKING}, "a study of their own"),
        ({"adaptive_pairs": True}, "Only a study of preferences"),
        ({"criteria": ERRORS, "adaptive_on": "errors"}, "must be a scale"),
    ],
)
def test_a_design_that_mixes_things_up_is_refused(project, design, message):
    with pytest.raises(InputError, match=message):
        add_study(add_runs(project), **design)


def test_labels_give_each_system_its_shares(project, tmp_path):
    def judge(text):
        name, number = text.split()
        is_rude = name == "beta" and int(number) < 3
        return {"tone": "rude" if is_rude else "kind", "faults": ["too long", "vague"] * is_rude}

    study = add_study(add_runs(project, 4), criteria=(TONE, FAULTS))
    rater = Rater(study, judge=judge)
    for bad in ({"tone": "rude (bad)", "faults": []}, {"tone": "kind", "faults": "vague"}):
        assert rater.post("save", task=1, answers=[rater.answer(0, value=bad)]).status_code == 400
    rater.rate_all()
    board = study_board(study)
    assert numbers(board) == numbers(offline(study, tmp_path)) == {
        ("alpha", "tone: kind"): 100,
        ("beta", "tone: kind"): 25,
        **{("beta", key): 75 for key in ("tone: rude", "faults: vague", "faults: too long")},
    }  # fmt: skip
    assert [heading.higher_is_better for heading in board.headings[:2]] == [True, False]


def test_a_download_keeps_unused_labels_and_which_are_bad(project, tmp_path):
    tone = custom("Tone", "?", "label", ("+Kind", "Rude (bad)", "Sarcastic (bad)"))
    safe = custom("Safe", "?", "label", ("Yes", "No (bad)"))
    runs = add_runs(project, 4)
    study = add_study(runs, Options(check_every=9), criteria=(tone, safe, FAULTS, *ERRORS))

    def judge(text):
        is_rude = text.startswith("beta")
        words = {"tone": "Rude", "safe": "No"} if is_rude else {"tone": "+Kind", "safe": "Yes"}
        return words | {"faults": [], "errors": []}

    Rater(study, judge=judge).rate_all()

    def columns(*boards):
        return {
            one.key: (one.higher_is_better, board.cell("beta", one.key).value)
            for board in boards
            for one in board.headings
        }

    assert "**Agreement:** \\_" not in datasheet(study)
    expected = columns(study_board(study))
    assert (expected["tone: Rude"], expected["tone: Sarcastic"]) == ((False, 100), (False, 0))
    assert (expected["safe: No"], expected["errors: language"]) == ((False, 100), (False, 0))
    assert columns(offline(study, tmp_path, everything=True)) == expected
    again = imported(study.split, b"".join(as_csv(study)))
    assert columns(study_board(again)) == expected
    ZipFile(io.BytesIO(b"".join(bundle_of(Scope(study.split), Choices())))).extractall(tmp_path)
    bundled = tmp_path / "ratings" / "Pilot.jsonl"
    each = (evalsite.ratings(bundled, columns={"criteria": one.key}) for one in study.questions)
    assert columns(*each) == expected

    lines = [f"e{n},{name},RUDE" for n in range(4) for name in ("alpha", "beta")]
    (tmp_path / "model.csv").write_text("\n".join(["id,system,tone", *lines]))
    judged = evalsite.ratings(tmp_path / "ratings.csv", judge=tmp_path / "model.csv")
    assert not [one.key for one in judged.headings if "rude" in one.key]
    cut = b"".join(as_csv(study)).replace(b'""words""', b"words")
    (tmp_path / "cut.csv").write_bytes(cut.replace(b"label_definitions", b"Label Definitions"))
    with pytest.raises(InputError, match="label_definitions is damaged"):
        evalsite.ratings(tmp_path / "cut.csv")


def test_marks_keep_their_words_through_emoji_accents_and_hebrew(project, tmp_path, editor):
    runs = add_runs(project, 1, (), odd=["👩‍👩‍👧  cafe\u0301 שלום\x85x"], quiet=[""])
    study = add_study(runs, criteria=ERRORS)
    rater = Rater(study)
    mark = {"category": "wrong value", "severity": "major", "start": 6, "end": 15}
    for bad in ({"end": 99}, {"category": "other"}, {"category": "missing"}, {"text": "cafe"}):
        answers = [rater.answer(0, value=[mark | bad])]
        assert rater.post("save", task=1, answers=answers).status_code == 400
    rater.rate_one(value=[mark])
    (row,) = counted_ratings(study)
    assert row.answers == {"errors": [mark | {"text": "café שלום"}]}
    found = numbers(study_board(study))
    assert found == numbers(offline(study, tmp_path))
    assert (found["odd", "errors: by severity"], found["quiet", "errors: missing"]) == (5, 1)
    page = editor.get(reverse("example", args=[project.pk, study.split_id, 0])).text
    assert '👧 <mark class="wrong"><strong>café שלום</strong></mark> x' in page


@pytest.mark.parametrize(
    "criterion, form, right, wrong",
    [
        (TONE, {"right_0": "RUDE"}, "rude", "kind"),
        (FAULTS, {"right_0": "none"}, [], ["vague"]),
        (*ERRORS, {"right_0": "missing"}, [{"category": "missing", "severity": "minor"}], []),
        (*PREFERENCE, {"right_0": "B", "other_text": "Good."}, [2, 1], [1, 1]),
    ],
)
def test_every_type_has_lessons_and_checks(project, editor, criterion, form, right, wrong):
    study = add_study(
        add_runs(project, 1), Options(check_every=5), criteria=(criterion,), overlap=2
    )
    page = reverse("study-exercises", args=[project.pk, study.pk])
    assert editor.post(page, form | {"text": "Bad.", "right_0": "what"}).status_code == 200
    for example in (1, ""):
        assert editor.post(page, form | {"text": "Bad.", "example": example}).status_code == 302
    assert "Not in use" not in editor.get(page).text
    for value in (right, wrong):
        rater = Rater(study, judge=lambda shown, v=value: v[::-1] if shown[0] == "Good." else v)
        for answer in (wrong, right):
            feedback = rater.send("practise", lesson=1, values={criterion.key: answer})["feedback"]
            assert bool(feedback["missed"]) == (answer is wrong)
        rater.rate_all()
    assert [(one.checks, one.failed) for one in survey(study)] == [(1, 0), (1, 1)]


def test_the_form_sets_up_preferences_with_a_tutorial(split, editor):
    runs = add_runs(split.dataset.project, 4, "abc")
    form = {"name": "Duel", "examples": 4, "overlap": 1, "seed": 0, "built_in": ["preference"]}
    form |= {"chosen_runs": [run.pk for run in runs], "pairs": 2, "consent": "I take part freely."}
    new = reverse("study-new", args=[split.dataset.project_id]) + f"?split={runs[0].split_id}"
    assert "<dd>8</dd>" in editor.post(new, form | {"estimate": 1}).text
    preview = editor.post(new, form | {"preview": 1}).context["setup"]["preview"]
    assert [len(sheet["texts"]) for sheet in preview["task"]["sheets"]] == [2, 2]
    editor.post(new, form)
    study = Study.objects.get()
    assert (study.design.pairs, study.options.consent) == (2, "I take part freely.")


def test_nothing_is_shown_before_consent_and_the_datasheet_counts_it(project, browse_as):
    options = Options(consent="I take part freely.", check_every=9)
    study = add_study(add_runs(project, 2), options, overlap=2, tutorial=True)
    rater = Rater(study, "Kim Secret")
    digest = rater.send("resume")["consent"]["digest"]
    assert "task" not in rater.send("practise", lesson=1, values={"fluency": 5})
    update_study(study, "Pilot", "Be <b>kind</b>.", Options(consent="I am *paid*.", check_every=9))
    assert rater.send("agree", consent=digest)["consent"]["text"] == "I am *paid*."
    assert rater.send("agree", consent=rater.reply["consent"]["digest"])["task"]["lesson"] == 1
    rater.send("practise", lesson=1, values={"fluency": 5})
    rater.rate_all()

    text = (
        browse_as("viewer")
        .get(reverse("study-datasheet", args=[project.pk, study.pk]))
        .getvalue()
        .decode()
    )
    for part in ["Is it well-formed language", "5: Flawless", "2 rated, of 2", "Of 1 answered"]:
        assert part in text
    assert "1 gave answers, of whom 0 were excluded." in text
    assert "I am \\*paid\\*." in text and "1 agreed to this text" in text
    assert "**Recruitment:** \\_" in text and "Secret" not in text and "<b>" not in text
    assert "**Collection:** \\_" in datasheet(imported(study.split, b"".join(as_csv(study))))


def test_the_export_of_everything_has_skips_checks_and_line_breaks(project, tmp_path):
    study = add_study(add_runs(project, 2), Options(check_every=9))
    rater = Rater(
        study, judge=lambda text: int(text.split("answer ")[1][0]) if "To show" in text else 3
    )
    rater.send("resume")
    rater.send("skip", task=1, reason="Not my language")
    rater.rate_one(comment="one\ntwo")
    rater.rate_all()
    rows = list(csv.DictReader(io.StringIO(b"".join(as_csv(study, everything=True)).decode(), "")))
    assert [(row["status"], row["skip_reason"]) for row in rows][-1] == (
        "skipped",
        "Not my language",
    )
    assert [row["check_passed"] for row in rows] == ["yes", "yes", "yes", ""]
    assert "one\ntwo" in [row["comment"] for row in rows]
    assert numbers(offline(study, tmp_path, everything=True)) == numbers(study_board(study))
