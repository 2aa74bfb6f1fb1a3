"""Simulated studies whose columns have names that mean nothing to the reader."""

import re

import numpy as np
import pandas as pd
import pytest

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements.reading import read_ratings

WORDS = {
    "system": ["base", "copy", "tuned"],
    "annotator": ["kim", "lee", "mo", "ana", "raj", "zoe"],
}
UNFAMILIAR = ["uno", "dos", "tres", "kolm", "viis", "kuus"]


def study(random, is_preferences=False):
    """24 examples in 8 dialogues, in one of the usual designs, with values in some spelling."""
    overlap, is_nested = random.choice([1, 2, 3]), random.random() < 0.5
    rows = []
    for example in range(24):
        people = random.choice(6, overlap, replace=False)
        for system in range(3):
            people = people if is_nested else random.choice(6, overlap, replace=False)
            rows += [(example, example // 3, system, person) for person in people]
    table = pd.DataFrame(rows, columns=["id", "dialogue_id", "system", "annotator"])
    for name in table:
        spellings = [lambda n: n + 1, lambda n: 101 + 7 * n, f"{name[0]}{{}}".format]
        spellings += [WORDS[name].__getitem__] * 3 if name in WORDS else []
        table[name] = table[name].map(spellings[random.integers(len(spellings))])
    if is_preferences:
        table = table.rename(columns={"system": "system_a"}).assign(system_b="other")
        table["winner"] = random.choice(["left", "right", "tie"], len(table))
    else:
        table["fluency"], table["relevance"] = random.integers(1, 6, (2, len(table)))
        if random.random() < 0.3:
            table = table.melt(list(table.columns[:4]), var_name="criterion", value_name="score")
    return table.sample(frac=1, random_state=random) if random.random() < 0.5 else table


def numbers(board):
    figures = {
        (row.name, one.key, part): getattr(one, part)
        for row in board.rows
        for one in row.cells
        for part in ("value", "low", "high", "n")
    }
    figures |= {one.key: one.alpha for one in board.agreement}
    return {name: value and round(value, 8) for name, value in figures.items()}


def answered(path, truth):
    """The user answers truthfully, but only about the columns and fields that a question names."""
    said = {}
    for _ in range(5):
        try:
            return evalsite.ratings(path, columns=said)
        except ColumnsNeeded as asked:
            words = set(re.findall(r"\w+", asked.problem))
            said |= {f: name for f, name in truth.items() if words & {f, *name.split(",")}}
    raise AssertionError(f"There is no way on from {said}.")


@pytest.mark.parametrize("seed", range(90))
def test_a_column_s_name_never_changes_a_number_in_silence(write, seed):
    table = study(random := np.random.default_rng(seed), is_preferences=seed % 3 == 0)
    wanted = numbers(evalsite.ratings(write("usual.csv", table.to_csv(index=False))))
    fields = [
        name for name in ("id", "dialogue_id", "system", "annotator", "criterion") if name in table
    ]
    names = zip(fields, random.permutation(UNFAMILIAR).tolist(), strict=False)
    truth = {field: name for field, name in names if random.random() < 0.5}
    table = table.rename(columns=truth)
    if "id" in truth and random.random() < 0.5:  # A database gives each row a key.
        table.insert(0, "id", range(1, len(table) + 1))
    assert numbers(answered(write("own.csv", table.to_csv(index=False)), truth)) == wanted, truth


TABLE = pd.MultiIndex.from_product(
    [range(1, 13), ["a", "b"], ["kim", "lee", "mo"]], names=["id", "system", "annotator"]
).to_frame(index=False)
TABLE["fluency"] = np.random.default_rng(0).integers(1, 6, len(TABLE))


def test_columns_that_cannot_matter_need_no_question(write):
    table = TABLE.assign(
        size=TABLE.system.map({"a": "small", "b": "large"}),
        country=TABLE.annotator.map({"kim": "KR", "lee": "US", "mo": "US"}),
        mood=TABLE.id.map(lambda n: ["calm", "cross"][n % 2]),
        hit_id=[f"H{n // 4}" for n in range(len(TABLE))],
        why=[f"It reads well in part {n}." for n in range(len(TABLE))],
        project="spring",
        aside=["odd", "typo", "too long"] + [""] * (len(TABLE) - 3),
        triple_count=TABLE.id // 2,
    )
    readings = []
    read_ratings(write("r.csv", table.to_csv(index=False)), readings=readings)
    assert readings[0].columns_left_out == list(table.columns[4:])
    assert readings[0].notes[0] == (
        "It holds 12 examples, 2 systems and 3 annotators, with ratings from 1 to 5."
    )


def test_a_setting_may_be_part_of_the_system(write):
    """Other people rated each setting, so no repeat shows that they are different responses."""
    second = TABLE.assign(annotator=TABLE.annotator + "2", fluency=TABLE.fluency // 2 + 1)
    table = pd.concat([TABLE.assign(shots="zero"), second.assign(shots="few")], ignore_index=True)
    table.loc[table.id > 6, "annotator"] = table.annotator.map(
        lambda n: n[:-1] if "2" in n else n + "2"
    )
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"system=system,shots.*'annotator' as annotator"):
        evalsite.ratings(path)
    board = evalsite.ratings(path, columns={"system": "system,shots"})
    for (system, shots), mean in table.groupby(["system", "shots"]).fluency.mean().items():
        assert board.cell(f"{system} {shots}", "fluency").value == pytest.approx(mean)
    pooled = evalsite.ratings(path, columns={"unused": "shots"}).cell("a", "fluency")
    assert pooled.value == pytest.approx(table[table.system == "a"].fluency.mean())


def test_one_question_names_every_column_in_doubt(write):
    table = TABLE.assign(story=TABLE.id // 2, check=np.where(TABLE.index % 7, "", "iffy"))
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"'story'.*dialogue.*'check' \(iffy\).*don't count"):
        read_ratings(path)
    with pytest.raises(ColumnsNeeded, match="unused=story,check"):
        read_ratings(path, columns={"unused": "story"})
    kept = read_ratings(path, columns={"unused": "story", "without": "check=iffy"})
    assert len(kept) == (table.check == "").sum()


def test_each_system_may_number_its_own_rows(write):
    table = TABLE.assign(prompt_id=TABLE.id)
    table.loc[table.system == "b", "id"] = table.id % 12 + 1
    with pytest.raises(ColumnsNeeded, match=r"may number each one's rows.*id=prompt_id"):
        read_ratings(write("r.csv", table.to_csv(index=False)))


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("kim_score lee_score mo_score", "{annotator}_{criterion}"),
        ("fluency.kim fluency.lee fluency.mo", "{criterion}.{annotator}"),
        ("kim lee overall", "{annotator}"),
    ],
)
def test_people_s_names_may_stand_beside_a_quality(write, names, pattern):
    table = TABLE.pivot(index=["id", "system"], columns="annotator", values="fluency")
    with pytest.raises(ColumnsNeeded, match=f"their names is {re.escape(pattern)}"):
        read_ratings(write("r.csv", table.set_axis(names.split(), axis=1).to_csv()))


def test_each_person_may_have_a_column_of_winners(write):
    rows = "1,x,y,a,a,b\n2,y,x,b,,b\n3,x,y,tie,a,a\n"
    path = write("r.csv", "id,system_a,system_b,kim,lee,mo\n" + rows)
    table = read_ratings(path, columns={"criteria": "kim,lee,mo", "wide": "{annotator}"})
    assert [(one.unit, one.rater, one.answers["preference"]) for one in table][2:5] == [
        ("3", "kim", 0.5),
        ("1", "lee", 1),
        ("3", "lee", 1),
    ]


SKEWED = np.resize([5, 4, 4, 3, 5, 2, 4, 5], len(TABLE))
IS_SKIPPED = TABLE.index % 12 == 0


@pytest.mark.parametrize(
    "columns",
    [
        {"fluency": np.where(IS_SKIPPED, 0, SKEWED)},
        {
            "fluency": TABLE.fluency * ~IS_SKIPPED,
            "relevance": TABLE.fluency[::-1].values * ~IS_SKIPPED,
        },
        {"fluency": None, "Fluency (1-5)": TABLE.fluency * ~IS_SKIPPED},
    ],
)
def test_zero_may_be_no_answer(write, columns):
    table = TABLE.assign(**columns).dropna(axis=1)
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="--column missing=0"):
        evalsite.ratings(path)
    given = table[table.system == "b"].iloc[:, 3]
    board = evalsite.ratings(path, columns={"missing": "0"})
    assert board.cell("b", given.name.lower()).value == pytest.approx(given[given > 0].mean())


def test_a_scale_may_start_at_zero(write):
    table = TABLE.assign(
        fluency=np.resize(range(6), len(TABLE)),
        errors=np.minimum(TABLE.index % 17 // 2, 5) * (TABLE.index % 2),
    )
    board = evalsite.ratings(
        write("r.csv", table.to_csv(index=False)), columns={"criteria": "fluency,errors"}
    )
    assert board.cell("a", "fluency").value == 1


@pytest.mark.parametrize("name", ["response", "kolm"])
def test_one_id_may_cover_different_responses(write, name):
    table = pd.DataFrame({"id": [1, 2, 3, 4, 4], "system": "a", "fluency": [1, 1, 1, 4, 5]})
    table[name] = [f"Room {n} is free." for n in range(5)]
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"the id '4' differ in.*repeats=apart"):
        evalsite.ratings(path)
    for said, n, mean in [("apart", 5, 2.4), ("all", 4, 1.875)]:
        cell = evalsite.ratings(path, columns={"repeats": said}).cell("a", "fluency")
        assert (cell.n, cell.value) == (n, pytest.approx(mean))


@pytest.mark.parametrize("is_preferences", [False, True])
def test_the_dialogue_may_be_part_of_the_id(write, is_preferences):
    table = study(np.random.default_rng(1), is_preferences)
    table["turn"] = table.groupby("dialogue_id").id.rank(method="dense").astype(int)
    wanted = numbers(evalsite.ratings(write("a.csv", table.to_csv(index=False))))
    table = table.drop(columns="id")
    assert numbers(evalsite.ratings(write("b.csv", table.to_csv(index=False)))) == wanted
    path = write("c.csv", table.rename(columns={"dialogue_id": "Talk"}).to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="--column dialogue_id=Talk"):
        evalsite.ratings(path, columns={"id": "Talk,turn"})
    assert numbers(evalsite.ratings(path, columns={"dialogue_id": "Talk"})) == wanted


@pytest.mark.parametrize(
    ("form", "dialogues"),
    [("d{}:{}", 12), ("d{}_t{}", 12), ("d{}{}", 1), ("7#{}#{}", 12), ("d{1}_{0}", 1)],
)
def test_ids_may_name_the_dialogue_and_the_turn(write, form, dialogues):
    table = pd.DataFrame({"id": [form.format(n // 2, n % 2) for n in range(24)], "system": "a"})
    path = write("r.csv", table.assign(fluency=3, reference="Yes.").to_csv(index=False))
    assert len(read_ratings(path).dialogue.distinct()) == dialogues
    assert read_ratings(path, columns={"dialogue_id": ""}).dialogue.distinct() == [""]
    examples = read_dataset(path).examples()
    assert len({one.dialogue.part_of for one in examples}) == dialogues


def test_no_column_of_answers_is_dropped_for_its_name(write):
    table = TABLE[(TABLE.system == "a") & (TABLE.annotator == "kim")].drop(columns="annotator")
    for name, cells in [("pick", ["Answer A", "Answer B"] * 6), ("wit", [[1, 2], [3, 3]] * 6)]:
        path = write("r.csv", table.assign(**{name: cells}).to_csv(index=False))
        with pytest.raises(ColumnsNeeded, match=f"'{name}'.* may .*--column criteria="):
            read_ratings(path)


def test_a_person_s_name_may_have_two_words(write):
    table = TABLE.assign(annotator=TABLE.annotator.str.title() + " Park")
    with pytest.raises(ColumnsNeeded, match="--column annotator=kolm"):
        read_ratings(
            write("r.csv", table.rename(columns={"annotator": "kolm"}).to_csv(index=False))
        )


def test_turns_that_different_people_rated_are_not_pooled(write):
    table = pd.concat([TABLE.assign(turn=1), TABLE.assign(turn=2, annotator=TABLE.annotator + "2")])
    table["annotator"] = np.where(table.id % 2, table.annotator, table.annotator.iloc[::-1])
    with pytest.raises(ColumnsNeeded, match="--column id=id,turn"):
        read_ratings(write("r.csv", table.to_csv(index=False)))


def test_the_names_of_columns_may_give_only_part_of_the_id(write):
    path = write("r.csv", "story,q1_a,q1_b,q2_a,q2_b\ns1,1,2,3,4\ns2,2,3,4,5\n")
    table = read_ratings(path, columns={"id": "story", "wide": "{id}_{system}"})
    assert sorted(table.unit.distinct()) == ["s1:q1", "s1:q2", "s2:q1", "s2:q2"]
    assert (table.rater.distinct(), table.dialogue.distinct()) == ([""], ["s1", "s2"])


def test_a_tool_s_tasks_are_not_the_examples(write):
    table = TABLE.rename(columns={"id": "prompt_id"}).assign(id=TABLE.index // 3, lead_time=2)
    with pytest.raises(ColumnsNeeded, match="--column id=prompt_id"):
        read_ratings(write("r.csv", table.to_csv(index_label="annotation_id")))


def test_a_pattern_is_not_guessed_while_the_annotator_is_unknown(write):
    table = TABLE.pivot(index="id", columns=["system", "annotator"], values="fluency")
    table.columns = [f"{system}.p{len(name)}{ord(name[0])}" for system, name in table]
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match=r"pattern \{system\}.\{id\}. Each row would"):
        read_ratings(path)
    board = evalsite.ratings(path, columns={"wide": "{system}.{annotator}", "id": ""})
    wanted = TABLE.rename(columns={"fluency": "rating"}).to_csv(index=False)
    assert numbers(board) == numbers(evalsite.ratings(write("long.csv", wanted)))


def test_a_greeting_is_another_example_in_each_dialogue(write):
    contexts = ["Hello there."] * 2 + [f"Is room {n} free?" for n in range(38)]
    table = pd.DataFrame({"talk": [f"t{n % 10}" for n in range(40)], "context": contexts})
    path = write("r.csv", table.assign(system="a", fluency=3).to_csv(index=False))
    with pytest.raises(ColumnsNeeded, match="--column dialogue_id=talk"):
        read_ratings(path)
    assert len(read_ratings(path, columns={"dialogue_id": "talk"}).unit.distinct()) == 40


def test_a_remark_under_an_empty_heading_has_not_spilled(write):
    path = write("r.tsv", "id\tsystem\tfluency\t\n1\ta\t2\tsee above\n2\ta\t4\t\n")
    assert evalsite.ratings(path).cell("a", "fluency").value == 3


def test_a_person_does_not_agree_with_themselves(write):
    rows = "1,x,y,a,kim\n1,y,x,b,kim\n2,x,y,b,kim\n2,x,y,a,kim\n"
    board = evalsite.ratings(write("r.csv", "id,system_a,system_b,winner,annotator\n" + rows))
    assert (board.agreement[0].alpha, board.cell("x", "preference").n) == (None, 4)


def test_an_id_may_have_further_words_in_its_name(write):
    table = TABLE.assign(annotator=TABLE.index % 3).rename(columns={"annotator": "worker_id_anon"})
    with pytest.raises(ColumnsNeeded, match="--column annotator=worker_id_anon"):
        read_ratings(write("r.csv", table.to_csv(index=False)))


def test_a_null_among_records_is_no_rating(write):
    path = write("r.json", '[null, {"fluency": 2}, null, {"fluency": 5}]')
    assert read_ratings(path, columns={"id": "", "system": ""}).unit.tolist() == ["2", "4"]


@pytest.mark.parametrize(
    ("winners", "said"),
    [
        (["a-is-better", "A slightly better", "About the same", "b-is-much-better"], {}),
        ([1, 2, 3, 5], {"outcomes": "1|2,4|5,3"}),
    ],
)
def test_a_preference_may_have_degrees(write, winners, said):
    table = pd.DataFrame({"id": range(4), "system_a": "x", "system_b": "y", "winner": winners})
    found = read_ratings(write("r.csv", table.to_csv(index=False)), columns=said)
    assert found.answers["preference"].tolist() == [1, 1, 0.5, 0]


def test_a_record_may_number_its_responses(write):
    row = {"id": 1, "text 1": {"model": "x", "score": 2}, "text 2": {"model": "y", "score": 5}}
    assert [
        (one.system, one.answers) for one in read_ratings(write("r.jsonl", [row, row | {"id": 2}]))
    ][::2] == [("x", {"score": 2}), ("y", {"score": 5})]


def test_columns_without_headings_may_be_people(write):
    said = {"id": "1", "system": "", "criteria": "2,3", "wide": "{annotator}"}
    table = read_ratings(write("r.csv", "e1,2,4\ne2,5,5\n"), header_row=0, columns=said)
    assert table.rater.distinct() == ["column 2", "column 3"]


def test_preferences_show_their_examples_by_any_input(write):
    table = TABLE.assign(kolm=TABLE.id.map("Is room {} free?".format), winner="a")
    table = table.assign(
        system_a=TABLE.system, system_b="z", said=table.kolm + " Yes " + TABLE.system
    )
    path = write(
        "r.csv",
        table.drop(columns=["id", "system", "fluency"]).iloc[:, ::-1].to_csv(index_label="id"),
    )
    with pytest.raises(ColumnsNeeded, match="--column id=kolm"):
        read_ratings(path)


def test_the_examples_numbers_are_no_criterion_though_as_many_ranks_are(write):
    table = TABLE.assign(context=TABLE.id.map("When does train {} leave?".format))
    path = write("r.csv", table.rename(columns={"id": "Dialogue"}).to_csv(index=False))
    assert [one.key for one in evalsite.ratings(path).headings] == ["fluency"]
    rows = [f"{n},s{rank},{rank}\n" for n in range(3) for rank in range(1, 14)]
    assert evalsite.ratings(write("s.csv", "id,system,rank\n" + "".join(rows))).rows[0].name == "s1"


@pytest.mark.parametrize("form", ["fluency/ann{}", "annotator{}/fluency"])
def test_numbered_people_in_the_names_are_never_offered_as_examples(write, form):
    people = TABLE.annotator.map({"kim": 1, "lee": 2, "mo": 3}).map(form.format)
    wide = TABLE.assign(annotator=people).pivot(index=["id", "system"], columns="annotator")
    path = write("w.csv", wide["fluency"].rename_axis(["doc_id", "system"]).to_csv())
    with pytest.raises(ColumnsNeeded, match="no column for the id"):
        evalsite.ratings(path)
    truth = evalsite.ratings(write("r.csv", TABLE.to_csv(index=False)))
    assert numbers(evalsite.ratings(path, columns={"id": "doc_id"})) == numbers(truth)


def test_a_pivot_of_criteria_and_named_people_is_asked_about(write):
    table = TABLE.assign(adequacy=6 - TABLE.fluency).pivot(
        index=["id", "system"], columns="annotator"
    )
    table.columns = list(map("/".join, table.columns))
    with pytest.raises(ColumnsNeeded, match=r"wide='\{criterion\}/\{annotator\}'"):
        evalsite.ratings(write("r.csv", table.to_csv()))
