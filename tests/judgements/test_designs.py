"""Simulated studies in which not everybody rates everything, or numbers the examples alike."""

import json

import krippendorff
import numpy as np
import pandas as pd
import pytest

import evalsite
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.errors import InputError
from evalsite.judgements.reading import read_ratings
from evalsite.judgements.unpacking import unpack_table
from tests.judgements.test_unfamiliar_names import TABLE, numbers

PROMPTS = TABLE.id.map("When does train {} leave?".format)


def plain(write, table):
    return numbers(evalsite.ratings(write("plain.csv", table.to_csv(index=False))))


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("is_apart", [False, True])
@pytest.mark.parametrize("first", [1, 9])
def test_ids_are_checked_against_the_inputs_of_all_systems(write, is_wide, is_apart, first):
    """From its `first` example on, b's numbers are one too high."""
    table = TABLE.assign(context=PROMPTS)
    table["id"] += (table.system == "b") & (table.id >= first)
    if is_wide:
        table["annotator"] = table.annotator.map({"kim": 1, "lee": 2, "mo": 3})
        table = table.pivot(
            index=["id", "system", "context"], columns="annotator", values="fluency"
        )
        table = table.rename(columns="labels.rater_{}.fluency".format).reset_index()
    for name, own in table.groupby("system") if is_apart else [("all", table)]:
        path = write(f"r/{name}.csv", own.to_csv(index=False)).parent
    with pytest.raises(ColumnsNeeded, match=r"two systems give different ids.*--column id=\. "):
        evalsite.ratings(path)
    assert numbers(evalsite.ratings(path, columns={"id": ""})) == plain(write, TABLE)


def test_inputs_may_differ_between_systems_and_recur(write):
    """In live conversations each system is told other things, and many people say yes."""
    own = PROMPTS + TABLE.system.map({"a": " Today.", "b": " Tomorrow."})
    is_yes = TABLE.id % 3 == (TABLE.system == "a")
    table = TABLE.assign(context=own.mask(is_yes, "Yes, please."))
    assert plain(write, table) == plain(write, TABLE)


@pytest.mark.parametrize("is_preferences", [False, True])
@pytest.mark.parametrize("name", ["prompt_id", "question_id"])
def test_a_tenth_that_is_rated_twice_shows_that_the_id_numbers_the_rows(
    write, is_preferences, name
):
    rows = [(n, "kim") for n in range(100)] + [(n, "lee") for n in range(10)]
    table = pd.DataFrame(rows, columns=[name, "annotator"]).rename_axis("id")
    if is_preferences:
        table = table.assign(system_a="x", system_b="y", winner=["a", "b"] * 55)
    else:
        table = table.assign(system="x", fluency=[2, 4] * 55)
    path = write("r.csv", table.to_csv())
    with pytest.raises(ColumnsNeeded, match=f"--column id={name}"):
        evalsite.ratings(path)
    assert evalsite.ratings(path, columns={"id": name}).agreement[0].responses == 10


@pytest.mark.parametrize("tasks", [("fluency", "fluency", "adequacy"), ("wit", "tact", "tact")])
def test_each_group_of_people_may_have_its_own_criterion(write, tasks):
    condition = TABLE.annotator.map(dict(zip(["kim", "lee", "mo"], tasks, strict=True)))
    table = TABLE.assign(condition=condition).rename(columns={"fluency": "score"})
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="--column criterion=condition"):
        evalsite.ratings(path)
    board = evalsite.ratings(path, columns={"criterion": "condition"})
    for (system, task), mean in table.groupby(["system", "condition"]).score.mean().items():
        assert board.cell(system, task).value == pytest.approx(mean)


def test_rows_are_not_examples_where_the_columns_give_the_ids(write):
    path = write("r.csv", "q1_a,q1_b,q2_a,q2_b\n1,2,3,4\n2,3,4,5\n")
    with pytest.raises(ColumnsNeeded, match="each row can't be one example"):
        read_ratings(path, columns={"id": "", "wide": "{id}_{system}"})


def nested(table, *levels):
    if not levels:
        return table[["annotator", "fluency"]].to_dict("records")
    (field, name), *rest = levels
    return [{field: value, name: nested(own, *rest)} for value, own in table.groupby(field)]


def test_lists_within_lists_are_opened(write):
    records = nested(TABLE, ("id", "responses"), ("system", "annotations"))
    assert numbers(evalsite.ratings(write("r.json", json.dumps(records)))) == plain(write, TABLE)


def test_a_dialogue_s_turns_may_each_list_their_responses(write):
    table = TABLE.assign(dialogue_id=(TABLE.id - 1) // 2, turn=TABLE.id)
    levels = ("dialogue_id", "turns"), ("turn", "candidates"), ("system", "votes")
    path = write("r.json", json.dumps(nested(table, *levels)))
    with pytest.raises(ColumnsNeeded, match="lists of 'turns'"):
        evalsite.ratings(path)
    board = evalsite.ratings(path, columns={"rows": "turns"})
    assert numbers(board) == plain(write, table.drop(columns="turn"))


def test_a_text_that_all_systems_share_is_not_their_response(write):
    table = TABLE.assign(text=PROMPTS, summary="It leaves soon, says " + TABLE.system)
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="no column for the response"):
        unpack_table(path)


def alpha_of(table, units, answers):
    matrix = table.assign(code=pd.factorize(answers)[0]).pivot(
        index="annotator", columns=units, values="code"
    )
    return krippendorff.alpha(matrix.to_numpy(float), level_of_measurement="nominal")


def votes(pairs):
    """Three people choose the first system four times in five, each without regard to the text."""
    rows = [(n, *pair, person) for n in range(60) for pair in pairs for person in "klm"]
    table = pd.DataFrame(rows, columns=["id", "system_a", "system_b", "annotator"])
    choices = np.random.default_rng(0).choice(["a", "b", "tie"], len(table), p=[0.8, 0.15, 0.05])
    return table.assign(winner=choices)


def with_sides_changed(table, rows):
    other = table.assign(system_a=table.system_b, system_b=table.system_a)
    other["winner"] = table.winner.replace({"a": "b", "b": "a"})
    return pd.concat([table[~rows], other[rows]])


@pytest.mark.parametrize("pairs", [["xy"], ["xy", "xz", "wx"]])
def test_a_system_that_mostly_wins_is_no_agreement(write, pairs):
    table = votes(pairs)
    expected = alpha_of(table, ["id", "system_a", "system_b"], table.winner)
    assert plain(write, table)["preference"] == pytest.approx(expected, abs=1e-7)
    assert abs(expected) < 0.1


def test_agreement_on_two_systems_is_that_on_the_winner_s_name(write):
    table = votes(["xy"])
    changed = with_sides_changed(table, table.index % 2 == 0)
    expected = alpha_of(table, ["id"], table.winner)
    assert plain(write, changed)["preference"] == pytest.approx(expected, abs=1e-7)


def test_pairs_that_people_saw_on_different_sides_count_both_ways_round(write):
    table = votes(["xy", "xz"])
    both = pd.concat([table, with_sides_changed(table, table.index >= 0)])
    expected = alpha_of(both, ["id", "system_a", "system_b"], both.winner)
    changed = with_sides_changed(table, table.annotator == "k")
    assert plain(write, changed)["preference"] == pytest.approx(expected, abs=1e-7)


def test_repeated_inputs_are_paired_in_the_order_of_the_file(write):
    """The two systems' responses have opposite alphabetical orders."""
    letters = (TABLE.id * TABLE.system.map({"a": 1, "b": -1}) + 109).map(chr)
    table = TABLE.assign(
        context=PROMPTS.where(TABLE.id > 4, "Any pets?"), response=letters + " is it"
    )
    assert plain(write, table.drop(columns="id")) == plain(write, TABLE)

    shuffled = table.rename(columns={"id": "prompt_id"}).sample(frac=1, random_state=0)
    with pytest.raises(ColumnsNeeded, match="same input differ in 'prompt_id'"):
        plain(write, shuffled)


def test_comparisons_on_one_prompt_may_show_different_responses(write):
    table = votes(["xy"]).assign(prompt=lambda own: (own.id // 2).map("Say number {}.".format))
    table = with_sides_changed(table, table.annotator == "k")
    for side in "ab":
        table[f"response_{side}"] = "It is " + table[f"system_{side}"] + table.id.astype(str)
    path = write("r.csv", table.drop(columns="id").to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="differ in 'response_a', 'response_b'"):
        evalsite.ratings(path)
    assert numbers(evalsite.ratings(path, columns={"repeats": "apart"})) == plain(write, table)


def test_a_record_s_votes_are_of_one_example(write):
    table = TABLE[TABLE.system == "a"]
    records = [{"votes": nested(own)} for _, own in table.groupby("id")]
    board = evalsite.ratings(write("a.json", json.dumps(records)), columns={"id": "", "system": ""})
    assert numbers(board) == plain(write, table)


def test_a_whole_document_may_name_the_dialogue(write):
    table = TABLE.assign(dialogue_id=TABLE.id // 2)
    long = table.assign(dialogue_id="Once upon a time. " * 20 + table.dialogue_id.astype(str))
    assert plain(write, long) == plain(write, table)


def test_a_turn_s_number_is_offered_as_an_id_only_with_its_dialogue(write):
    table = TABLE.assign(dialogue_id=TABLE.id // 3, turn_no=TABLE.id % 3, context="Hello there.")
    with pytest.raises(ColumnsNeeded, match="--column id=dialogue_id,turn_no"):
        plain(write, table.drop(columns="id"))


@pytest.mark.parametrize(("yes", "no"), ["tf", "YN"])
def test_initials_may_stand_for_yes_and_no(write, yes, no):
    is_good = TABLE.fluency > 2
    written = TABLE.assign(fluency=np.where(is_good, yes, no))
    assert plain(write, written) == plain(write, TABLE.assign(fluency=is_good.astype(int)))


def test_a_bot_is_the_system_unless_it_holds_what_was_said(write):
    assert plain(write, TABLE.rename(columns={"system": "bot"})) == plain(write, TABLE)
    with pytest.raises(ColumnsNeeded, match="no column for the system"):
        plain(write, TABLE.drop(columns="system").assign(bot=PROMPTS))


@pytest.mark.parametrize("has_one_pair_each", [False, True])
def test_a_few_comparisons_that_share_a_context_are_asked_about(write, has_one_pair_each):
    table = votes(["xy", "xz"])
    if has_one_pair_each:
        table = table[(table.system_b == "y") == (table.id % 2 == 0)]
    shared = table.assign(context=table.id.clip(lower=3).map("Say number {}.".format))
    path = write("shared.csv", shared.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"different texts in 'context'.*dialogue_id=context"):
        evalsite.ratings(path)
    apart, together = (
        numbers(evalsite.ratings(path, columns={"dialogue_id": name})) for name in ("", "context")
    )
    assert apart == plain(write, table) != together
    assert together == plain(write, table.assign(dialogue_id=table.id.clip(lower=3)))


def test_a_person_s_first_answer_is_the_first_in_the_file_whatever_its_sides(write):
    table = votes(["yx"])
    again = with_sides_changed(table, table.index >= 0).assign(winner="tie")
    both = pd.concat([table, again[again.annotator == "k"]])
    assert plain(write, both)["preference"] == pytest.approx(plain(write, table)["preference"])


def test_numbered_columns_of_winners_are_no_side_s_ratings(write):
    rows = "".join(f"{n},x,y,{'AAB'[n % 3]},B\n" for n in range(9))
    path = write("r.csv", f"id,model1,model2,q1,q2\n{rows}")
    board = evalsite.ratings(path, columns={"criteria": "q1,q2"})
    assert board.cell("x", "q1").value == pytest.approx(np.log(2) / 2)


def test_to_leave_out_the_other_columns_does_not_make_each_vote_an_example(write):
    path = write("r.csv", votes(["xy"]).rename(columns={"id": "case"}).to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="no column for the id"):
        evalsite.ratings(path, columns={"unused": ""})


def test_the_pattern_in_the_advice_fits_columns_that_end_in_a_quality(write):
    path = write("r.csv", "talk,base_fluency,copy_fluency\n1,2,3\n2,4,5\n")
    with pytest.raises(ColumnsNeeded, match=r"wide=\{system\}_\{criterion\}"):
        evalsite.ratings(path)


@pytest.mark.parametrize("mean", ["avg_fluency", "Mean", "fluency_mean"])
def test_the_annotators_mean_beside_their_columns_is_left_out(write, mean):
    table = TABLE.assign(annotator=TABLE.annotator.map({"kim": 1, "lee": 2, "mo": 3}))
    table = table.pivot(index=["id", "system"], columns="annotator", values="fluency")
    table = table.rename(columns="ann{}_fluency".format).assign(**{mean: table.mean(axis=1)})
    assert plain(write, table.reset_index()) == plain(write, TABLE)
    with pytest.raises(ColumnsNeeded, match="'ann1', 'ann2' and 1 more, which name people"):
        path = write("r.csv", table.drop(columns=mean).to_csv())
        evalsite.ratings(path, columns={"wide": "{id}_{criterion}"})


def test_a_system_may_be_named_for_a_mean(write):
    table = TABLE.assign(system=TABLE.system.map({"a": "base", "b": "mean-pool"}))
    people = table.annotator.map({"kim": 1, "lee": 2, "mo": 3}).astype(str)
    named = table.assign(name=table.system + "_rater" + people + "_fluency")
    wide = named.pivot(index="id", columns="name", values="fluency").assign(check="ok", mean_base=3)
    board = evalsite.ratings(write("r.csv", wide.to_csv()), columns={"unused": "check"})
    assert numbers(board) == plain(write, table)


def test_numbers_that_stop_short_of_the_scale_are_asked_about(write):
    table = TABLE.assign(who=TABLE.index // 7 % 2 + 1).drop(columns="annotator")
    with pytest.raises(ColumnsNeeded, match=r"'who' may or may not hold ratings.*annotator=NAME"):
        plain(write, table.drop_duplicates(["id", "system"]))


def test_a_system_that_is_better_is_not_taken_for_a_side(write):
    rows = [f"{n},Model {'AB'[n % 2]},Model {'BA'[n % 2]},Model A is better" for n in range(9)]
    with pytest.raises(InputError, match="could be a side or a system"):
        evalsite.ratings(write("r.csv", "\n".join(["id,left,right,winner", *rows])))


def test_a_form_s_grid_of_words_is_read_like_one_of_numbers(write):
    words = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    table = TABLE.assign(name="Chat " + TABLE.id.astype(str) + ": fluency [" + TABLE.system + "]")
    table = table.pivot(index="annotator", columns="name", values="fluency")
    path = write("r.csv", table.map(lambda point: words[point - 1]).to_csv())
    board = evalsite.ratings(path, columns={"points": ",".join(words)})
    assert numbers(board) == plain(write, TABLE)
    path.write_text(path.read_text().replace("Neutral", "Hard to tell", 1))
    with pytest.raises(InputError, match=r"(?i)hard to tell"):
        evalsite.ratings(path, columns={"points": ",".join(words)})


@pytest.mark.parametrize("form", ["pairwise", "choices", "csv", "graded"])
def test_the_side_that_was_chosen_in_label_studio_is_the_winner(write, form):
    table = votes(["xy", "xz"]).query("winner != 'tie'").reset_index(drop=True)
    sides = table.winner.map({"a": "left", "b": "right"})
    given = {"winner": {"graded": "winner", "csv": "best"}.get(form, "result.best")}
    if form == "graded":
        text = table.assign(winner=sides.str.title() + " (much better)").to_csv(index=False)
    elif form == "csv":
        own = table.drop(columns="winner").assign(annotation_id=table.index, lead_time=1.5)
        text = own.assign(best='[{"selected": "' + sides + '"}]').to_csv(index=False)
    else:
        tasks = []
        for (number, row), side in zip(table.iterrows(), sides, strict=True):
            value = {"selected": side} if form == "pairwise" else {"choices": [side]}
            result = [{"from_name": "best", "type": form, "value": value}]
            result.append({"from_name": "why", "type": "textarea", "value": {"text": ["So."]}})
            data = {"item": row.id, "system_a": row.system_a, "system_b": row.system_b}
            answer = {"completed_by": row.annotator, "result": result}
            tasks.append({"id": number, "data": data, "annotations": [answer]})
        text = json.dumps(tasks)
    board = evalsite.ratings(write("r", text), columns=given, readings=(readings := []))
    assert [*numbers(board).values()] == [*plain(write, table).values()]
    assert ("'why' (textarea)" in readings[0].how()) == text.startswith("[")


def test_pooled_sheets_may_each_have_two_rows_of_names(tmp_path, write):
    with pd.ExcelWriter(path := tmp_path / "r.xlsx") as book:
        for name, own in TABLE.groupby("annotator"):
            wide = own.pivot(index="id", columns="system", values=["fluency"])
            wide.swaplevel(axis=1).to_excel(book, sheet_name=name)
    columns = {"headers": "2", "annotator": "sheet"}
    board = evalsite.ratings(path, sheet="*", header_row=1, columns=columns)
    assert numbers(board) == plain(write, TABLE)


def test_an_export_whose_ids_cover_several_responses_says_how_many(write):
    table = TABLE.rename(columns={"annotator": "WorkerId", "fluency": "Answer.fluency"})
    table = table.rename(columns={"id": "Input.id", "system": "Input.system"})
    table = table.assign(HITId=TABLE.id, AssignmentId=TABLE.index)
    table["Input.response"] = TABLE.annotator.map("It leaves with {}.".format)
    evalsite.ratings(write("r.csv", table.to_csv(index=False)), readings=(readings := []))
    assert (
        f"That holds for {TABLE.groupby(['id', 'system']).ngroups} responses" in readings[0].how()
    )


@pytest.mark.parametrize(
    ("names", "pattern"),
    [("x/ann1,y/ann1", "{system}/{annotator}"), ("rank_x,rank_y", "{criterion}_{system}")],
)
def test_a_pattern_is_offered_beside_an_unfamiliar_id(write, names, pattern):
    with pytest.raises(ColumnsNeeded) as asked:
        evalsite.ratings(write("r.csv", f"talk,{names}\n1,1,2\n2,2,1\n"))
    assert asked.value.problem.endswith(f"may follow the pattern {pattern}.")


def test_numbered_subjects_are_asked_about_though_they_fit_the_scale(write):
    table = TABLE.drop_duplicates(["id", "system"]).drop(columns="annotator")
    with pytest.raises(ColumnsNeeded, match="'subject' may or may not hold ratings"):
        plain(write, table.assign(subject=table.fluency.tolist()[::-1]))


def test_votes_that_name_only_their_dialogue_are_asked_about(write):
    table = votes(["xy"])
    path = write("r.csv", table.rename(columns={"id": "Dialog ID"}).to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="If each dialogue is one, add --column id='Dialog ID'"):
        evalsite.ratings(path)
    assert numbers(evalsite.ratings(path, columns={"id": "Dialog ID"})) == plain(write, table)
