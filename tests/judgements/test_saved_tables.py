"""Simulated ratings, as pandas reshapes and sums them up."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import evalsite
from evalsite.cli import main
from evalsite.errors import InputError
from evalsite.judgements.reading import read_ratings

KEYS = ["id", "system", "annotator"]
INDEX = pd.MultiIndex.from_product(
    [range(1, 9), ["a", "b", "c"], ["rater1", "rater2", "rater3"]], names=KEYS
)
VALUES = np.random.default_rng(0).integers(1, 6, (len(INDEX), 2))
RATED = pd.DataFrame(VALUES, INDEX, ["quality", "fluency"]).reset_index()
MEANS = RATED.groupby("system").quality.mean()
WIDE = RATED.pivot_table("quality", "id", "system")
RESPONSES = RATED.groupby(["id", "system"]).quality


@pytest.mark.parametrize(
    ("table", "wide", "cause"),
    [
        (
            RATED.pivot_table("quality", "id", "system", margins=True),
            True,
            "'All'.*'All' in line 10",
        ),
        (WIDE.assign(mean=WIDE.mean(axis=1).round(1)), True, "the system 'mean'"),
        (WIDE.assign(Total=WIDE.sum(axis=1)), True, "the system 'Total'"),
        (pd.concat([RATED, MEANS.reset_index().assign(id="mean")]), False, "'mean' in line 74"),
        (RESPONSES.value_counts(), False, "'count' seems to say how often"),
        (RATED.pivot_table(["quality", "fluency"], "id", "system"), False, "named in two rows"),
        (RATED.pivot_table(["quality", "fluency"], "id", "system"), True, "named in two rows"),
    ],
)
def test_summaries_are_refused_with_the_cause(write, table, wide, cause):
    with pytest.raises(InputError, match=cause):
        evalsite.ratings(
            write("r.csv", table.to_csv()), columns={"wide": "{system}"} if wide else {}
        )


def test_a_system_may_be_named_all(write):
    path = write("r.csv", WIDE.rename(columns={"c": "all"}).to_csv())
    board = evalsite.ratings(path, columns={"wide": "{system}"})
    assert board.cell("all", "rating").value == pytest.approx(MEANS["c"])


def test_the_mean_of_the_raters_is_no_rater(write):
    table = RATED.pivot_table("quality", ["id", "system"], "annotator")
    readings = []
    path = write("r.csv", table.assign(average=table.mean(axis=1)).to_csv())
    board = evalsite.ratings(path, readings=readings)
    assert board.cell("a", "rating").value == pytest.approx(MEANS["a"])
    assert readings[0].columns_left_out == ["average"]


def test_more_may_be_better_on_a_rank(write):
    path = write("r.csv", RATED[KEYS].assign(rank=RATED.quality).to_csv())
    assert evalsite.ratings(path).rows[0].name == MEANS.idxmin()
    assert evalsite.ratings(path, higher_is_better=["rank"]).rows[0].name == MEANS.idxmax()
    with pytest.raises(InputError, match="Choose one"):
        evalsite.ratings(path, higher_is_better=["rank"], lower_is_better=["Rank"])


def means(write, table, name="r.csv", criterion="quality", **columns):
    text = table.to_json(orient="records") if name == "r.json" else table.to_csv(index=False)
    board = evalsite.ratings(write(name, text), columns=columns)
    return [board.cell(system, criterion).value for system in "abc"]


RIGHT = pytest.approx(MEANS.tolist())
AGAIN = RATED[:4].assign(quality=RATED.quality[:4] % 5 + 1)


@pytest.mark.parametrize(
    "pack", [list, lambda own: str(own.to_numpy()), lambda own: str(list(own.to_numpy()))]
)
def test_a_list_has_several_people_s_ratings(write, pack):
    assert means(write, RESPONSES.agg(pack).reset_index()) == RIGHT


def test_a_form_that_was_sent_twice_counts_once(write):
    assert means(write, pd.concat([RATED, RATED[:4]])) == RIGHT
    changed = pd.concat([RATED, AGAIN])
    with pytest.raises(InputError, match=r"on example 1, in lines 2 .*repeats=first"):
        means(write, changed)
    for which in ("first", "last"):
        wanted = changed.drop_duplicates(KEYS, keep=which).groupby("system").quality.mean()
        assert means(write, changed, repeats=which) == pytest.approx(wanted.tolist())


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Status", "APPROVED", "RETURNED"),
        ("answer", "accept", "ignore"),
        ("excluded", 0, 1),
        ("passed_attention", True, False),
        ("trial_type", "main", "practice"),
    ],
)
def test_marked_rows_do_not_count_in_silence(write, name, good, bad):
    table = pd.concat(
        [RATED.assign(**{name: good}), AGAIN.assign(annotator=list("wxyz"), **{name: bad})]
    )
    with pytest.raises(InputError, match=f"4 rows with {name}={bad} may not count"):
        means(write, table)
    assert means(write, table, without=f"{name}={bad}") == RIGHT
    assert means(write, table, without="none") != RIGHT


def test_an_id_may_take_two_columns(write):
    table = RATED.assign(dialogue_id=RATED.id // 3, turn=RATED.id % 3).drop(columns="id")
    assert means(write, table) == RIGHT
    table = RATED.assign(
        corpus=RATED.id // 3, id=RATED.id % 3, prompt=RATED.id.map("Ask {}".format)
    )
    with pytest.raises(InputError, match="differ in 'prompt'"):
        means(write, table, criteria="quality")
    assert means(write, table, id="corpus,id") == RIGHT


def test_a_column_that_tells_a_response_s_rows_apart_is_asked_about(write):
    with pytest.raises(InputError, match=r"may be the annotator.*annotator=Name"):
        means(write, RATED.rename(columns={"annotator": "Name"}))
    melted = RATED.melt(KEYS, var_name="question", value_name="score").drop(columns="annotator")
    with pytest.raises(InputError, match="criterion=question"):
        means(write, melted)


def test_places_on_the_screen_are_no_systems(write):
    rows = []
    for number, (key, own) in enumerate(RATED.groupby(["id", "annotator"])):
        row = dict(zip(["id", "annotator"], key, strict=True))
        for place, one in zip(np.roll(list("abc"), number), own.itertuples(), strict=True):
            row |= {f"model_{place}": one.system, f"quality_{place}": one.quality}
        rows.append(row)
    assert means(write, pd.DataFrame(rows)) == RIGHT


def test_a_survey_has_a_person_in_each_row(write):
    table = RATED.assign(name="kg_" + RATED.system + "_" + RATED.id.astype(str))
    table = table.pivot_table("quality", "annotator", "name").assign(**{"Response ID": [7, 8, 9]})
    path = write("r.csv", table.to_csv(index=False))
    found = read_ratings(path, columns={"wide": "{system}_{id}"})
    assert found.systems() == ["kg_a", "kg_b", "kg_c"]
    assert (len(found.rater.distinct()), found.response.distinct()) == (3, [""])


def test_toloka_s_and_argilla_s_exports(write):
    names = {"id": "INPUT:id", "system": "INPUT:model", "quality": "OUTPUT:quality"}
    table = pd.concat([RATED, AGAIN.assign(state="REJECTED"), AGAIN.assign(known=5)])
    names |= {"annotator": "ASSIGNMENT:worker_id", "state": "ASSIGNMENT:status"}
    assert means(write, table.rename(columns=names | {"known": "GOLDEN:quality"})) == RIGHT
    table = pd.concat([RATED.assign(state="submitted"), AGAIN.assign(state="discarded")])
    table = table.groupby(["id", "system"]).agg(list).reset_index().drop(columns="fluency")
    names = {"id": "example_id", "quality": "quality.responses"}
    names |= {"annotator": "quality.responses.users", "state": "quality.responses.status"}
    assert means(write, table.rename(columns=names), "r.json") == RIGHT


@pytest.mark.parametrize(
    ("scale", "odd", "cause"),
    [
        (range(1, 8), 9, "9 is far"),
        (range(1, 6), 8, "8 is far"),
        (range(4, 11), 99, "99 is far"),
        (range(0, 101, 5), -1, "-1 is far"),
        (range(5), -1, "-1 is far"),
        (range(1, 6), "04. Mai", "not a number"),
    ],
)
def test_a_code_or_a_date_is_no_point_of_the_scale(write, scale, odd, cause):
    with pytest.raises(InputError, match=cause):
        means(write, RATED.assign(quality=[odd, *np.resize(scale, len(RATED) - 1)]))


def test_words_and_boxes_mean_what_they_say(write):
    unsure = AGAIN.assign(annotator=list("wxyz"), quality="6 - don't know")
    assert means(write, pd.concat([RATED, unsure])) == RIGHT
    is_good = RATED.quality > 3
    shares = (100 * is_good.groupby(RATED.system).mean()).tolist()
    table = RATED.assign(error=np.where(is_good, "none", "minor"))
    assert means(write, table, criterion="error: none") == pytest.approx(shares)
    with pytest.raises(InputError, match="like a box"):
        means(write, RATED.assign(correct=np.where(is_good, "yes", "")))


@pytest.mark.parametrize("mark", [",", ", ", ";", " | "])
def test_labels_between_commas_each_count(write, mark):
    cells = ["vague", f"vague{mark}Rude", "rude", f"rude{mark}long", "none"]
    table = pd.DataFrame({"id": range(5), "system": "a", "label": cells})
    board = evalsite.ratings(write("r.csv", table.to_csv(index=False)))
    shares = [board.cell("a", f"label: {word}").value for word in ("vague", "rude", "long")]
    assert shares == pytest.approx([40, 60, 20])


def test_one_label_may_have_a_comma(write):
    cells = ["good", "good, but long", "bad", "good"]
    table = pd.DataFrame({"id": range(4), "system": "a", "label": cells})
    board = evalsite.ratings(write("r.csv", table.to_csv(index=False)))
    assert board.cell("a", "label: good").value == pytest.approx(50)


def test_two_responses_to_one_input_are_not_two_ratings_of_one(write):
    said = ["It is in the north.", "You will find it up north.", "It opens at nine today."]
    acts = ["inform(area=north)", "inform(area=north)", "inform(time=9)"]
    table = pd.DataFrame({"system": "a", "mr": acts, "sys_ref": said, "quality": [1, 2, 6]})
    path = write("r.csv", table.to_csv(index=False))
    with pytest.raises(InputError, match="--column response=sys_ref"):
        evalsite.ratings(path)
    for columns, mean in [({"response": "sys_ref"}, 3), ({"repeats": "all"}, 3.75)]:
        assert evalsite.ratings(path, columns=columns).cell("a", "quality").value == mean


@pytest.mark.parametrize(
    "scales", [("(1-5)", "(1-5)"), ("(1-5)", "(1-10)"), ("[1-5]", "[0-100]"), ("1-5", "1-5")]
)
def test_a_scale_in_a_heading_is_no_id(write, scales):
    names = ["Case", "system", "annotator", f"Quality {scales[0]}", f"Fluency {scales[1]}"]
    path = write("r.csv", RATED.set_axis(names, axis=1).to_csv(index=False))
    with pytest.raises(InputError, match="no column for the id"):
        evalsite.ratings(path)
    cell = evalsite.ratings(path, columns={"id": "Case"}).cell("a", names[3].lower())
    assert (cell.value, cell.n) == (pytest.approx(MEANS["a"]), 8)


def test_a_winner_may_be_a_numbered_response(write):
    rows = "id,model_1,model_2,choice\n1,x,y,Response 1\n2,y,x,Response 2\n3,x,y,Option 2\n"
    assert read_ratings(write("r.csv", rows)).answers["preference"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("command", [["correlate"], ["judge", "learnt", "--dry-run"]])
def test_the_advice_about_ratings_beside_a_dataset_can_be_followed(write, tmp_path, command):
    again = pd.concat([RATED, RATED[:1].assign(quality=RATED.quality[0] % 5 + 1)])
    files = [write("refs.txt", "It opens at noon.\n" * 8)]
    files += [write(f"{name}.txt", f"It opens at {name}.\n" * 8) for name in "abc"]
    files += ["--ratings", write("r.csv", again.to_csv(index=False)), "--out", tmp_path / "o.csv"]
    arguments = [*command, *map(str, files)]
    assert "--ratings-column repeats=first" in CliRunner().invoke(main, arguments).output
    result = CliRunner().invoke(main, [*arguments, "--ratings-column", "repeats=last"])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("systems", "dropped"), [("abc", []), ("a", []), ("abc", ["annotator"])], ids=str
)
def test_a_database_s_key_is_not_taken_for_the_example(write, systems, dropped):
    table = RATED[RATED.system.isin(list(systems))].rename(columns={"id": "prompt_id"})
    path = write("r.csv", table.drop(columns=dropped).to_csv(index_label="id"))
    with pytest.raises(InputError, match=r"may number the rows.*--column id=prompt_id"):
        evalsite.ratings(path)
    cell = evalsite.ratings(path, columns={"id": "prompt_id"}).cell("a", "quality")
    assert (cell.value, cell.n) == (pytest.approx(MEANS["a"]), 8)
    assert (
        evalsite.ratings(path, columns={"id": "id", "unused": "prompt_id"}).cell("a", "quality").n
        == 24
    )


def test_a_batch_is_not_taken_for_the_example(write):
    table = RATED.assign(batch_id=RATED.id % 2, id=RATED.system + RATED.id.astype(str))
    assert evalsite.ratings(write("r.csv", table.to_csv(index=False))).cell("a", "quality").n == 8


@pytest.mark.parametrize(
    ("names", "criterion"),
    [
        ("kim lee mo", "rating"),
        ("quality_1 quality_2 quality_3", "quality"),
        ("r1 r2 r3", "rating"),
    ],
)
def test_columns_that_may_be_people_are_asked_about(write, names, criterion):
    table = RATED.pivot(index=["id", "system"], columns="annotator", values="quality")
    table = table.set_axis(names.split(), axis=1).assign(spread=table.std(axis=1))
    path = write("r.csv", table.to_csv())
    with pytest.raises(InputError, match="different people's ratings") as asked:
        evalsite.ratings(path)
    options = shlex.split(re.search(r"For people, add (.*?)\. For", str(asked.value))[1])
    board = evalsite.ratings(path, columns=dict(one.split("=") for one in options[1::2]))
    assert board.cell("a", criterion).value == pytest.approx(MEANS["a"])
    assert board.agreement[0].annotators == 3
    apart = read_ratings(path, columns={"criteria": names.replace(" ", ",")})
    assert list(apart.answers) == names.split()


def test_columns_of_means_are_not_taken_for_people(write):
    means = RATED.groupby(["id", "system"])[["quality", "fluency"]].mean().add_suffix("_mean")
    board = evalsite.ratings(write("r.csv", means.to_csv()))
    assert board.cell("a", "quality_mean").value == pytest.approx(MEANS["a"])


@pytest.mark.parametrize("people", [True, False])
def test_a_row_key_among_preferences_is_asked_about(write, people):
    table = RATED.rename(columns={"id": "item", "system": "system_a"}).assign(system_b="z")
    table = table.assign(winner=np.where(table.quality > 3, "left", "right"))
    table = table.drop(columns=["quality", "fluency"])
    if not people:
        table = table[table.annotator == "rater1"].drop(columns="annotator")
    path = write("r.csv", table.to_csv(index_label="id"))
    with pytest.raises(InputError, match=r"may number the rows.*--column id=item"):
        read_ratings(path)
    for column, examples in [("item", 8), ("id", len(table))]:
        assert (
            len(read_ratings(path, columns={"id": column, "unused": ""}).unit.distinct())
            == examples
        )


def test_codes_beside_two_responses_are_not_averaged_unasked(write):
    rows = "1,t5_gpt,Hi.,Hello.,1,2\n2,t5_gpt,Yes.,No.,0,2\n"
    path = write("r.csv", "id,system,response1,response2,annotator1,annotator2\n" + rows)
    for said in [{}, {"criteria": "annotator1,annotator2"}]:
        with pytest.raises(InputError, match="may say which is better"):
            read_ratings(path, columns=said)
    said |= {"outcomes": "1,2,0", "pair": "t5,gpt", "unused": ""}
    assert read_ratings(path, columns=said).answers["preference"].tolist() == [1, 0.5, 0, 0]
    board = evalsite.ratings(path, columns={"unused": "response1,response2"})
    assert board.cell("t5_gpt", "rating").value == 1.25


def test_decoding_settings_are_no_scores(write):
    settings = ["max_new_tokens", "max_length", "repetition_penalty", "sample", "config.n"]
    table = pd.DataFrame({"response": ["Hi.", "No."], "exact_match": 0, "n_tokens": 2})
    path = write("a.csv", table.assign(**dict.fromkeys(settings, 64)).to_csv(index=False))
    board = evalsite.score(["Hi there.", "No thanks."], [path], metrics=["chrf"])
    assert {cell.key for cell in board.rows[0].cells} == {"chrf", "exact_match", "n_tokens"}
