"""Outputs find their examples by what they show of them, and never by a guess."""

import io
import json
import random
from contextlib import suppress

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.outputs import read_outputs
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.errors import InputError
from tests.corpus.packing import delimited, workbook

ASKED = ["Is the pool open today", "How much is a double room", "Can I bring my dog along"]
GOLD = ["It opens at noon.", "It is ninety a night.", "Dogs are welcome."]
SAID = ["At noon.", "Ninety.", "Yes."]
ACTS = ["inform(time=noon)", "inform(price=90)", "affirm()"]
SHUFFLED = [2, 0, 1]


@pytest.fixture
def examples(write):
    rows = zip(["SNG1.json", "SNG1.json", "SNG2.json"], ASKED, ACTS, GOLD, strict=True)
    table = [["dialogue_id", "context", "acts", "reference"], *rows]
    return read_dataset(write("data.csv", delimited(table))).examples()


@pytest.fixture
def read(write, examples):
    def texts(name, content, **options):
        return [one.text for one in read_outputs(write(name, content), examples, **options)]

    return texts


def shuffled(make):
    return [make(n) for n in SHUFFLED]


def chat_answer(n):
    body = {"choices": [{"message": {"role": "assistant", "content": SAID[n]}}]}
    return {"id": f"req_{n}x", "custom_id": str(n + 1), "response": {"body": body}}


JOINED = {
    "prompt.jsonl": shuffled(lambda n: {"prompt": ASKED[n].lower() + " ?", "predict": SAID[n]}),
    "reference.jsonl": shuffled(lambda n: {"label": GOLD[n], "predict": SAID[n]}),
    "any-name.jsonl": shuffled(lambda n: {"Kunde": ASKED[n], "output": SAID[n]}),
    "acts.tsv": delimited([["MR", "output"], *shuffled(lambda n: [ACTS[n], SAID[n]])], "\t"),
    "harness.jsonl": shuffled(
        lambda n: {"doc_id": n, "doc": {"query": ASKED[n]}, "filtered_resps": [SAID[n]]}
    ),
    "batch.jsonl": shuffled(chat_answer),
    "from-zero.jsonl": shuffled(lambda n: {"id": n, "input": ASKED[n], "output": SAID[n]}),
    "repeated.jsonl": [{"input": ASKED[n], "output": SAID[n]} for n in (0, 0, 1, 2, 2)],
    "dialogues.json": json.dumps(
        {"sng2": [{"response": SAID[2]}], "sng1": [{"response": text} for text in SAID[:2]]}
    ),
    "turns.jsonl": [
        {"dialogue_id": name, "turn": turn, "output": SAID[n]}
        for name, turn, n in [("SNG1.json", 10, 1), ("SNG2.json", 1, 2), ("SNG1.json", 9, 0)]
    ],
    "frame.csv": delimited([["", "prediction"], *enumerate(SAID)]),
    "r.csv": '"","output"\n' + "".join(f'"{n}","{text}"\n' for n, text in enumerate(SAID, 1)),
    "r.txt": '"output"\n' + "".join(f'"{n}" "{text}"\n' for n, text in enumerate(SAID, 1)),
    "columns.json": json.dumps({"prediction": dict(enumerate(SAID))}),
    "index.json": json.dumps({n: {"prediction": text} for n, text in enumerate(SAID)}),
    "series.json": json.dumps(dict(enumerate(SAID))),
    "split.json": json.dumps(
        {"columns": ["output"], "index": [0, 1, 2], "data": [[text] for text in SAID]}
    ),
    "wrapped.json": json.dumps({"model": "m", "generations": [{"text": text} for text in SAID]}),
    "wrapped-texts.json": json.dumps({"steps": 9, "predictions": SAID}),
    "unnamed.csv": delimited([["", 0], *enumerate(SAID)]),
    "named.txt": "\n".join(["prediction", *SAID]),
    "reasoned.jsonl": [{"output": f"<think>Hm.</think>\n{text}"} for text in SAID],
}


@pytest.mark.parametrize("name", JOINED)
def test_each_output_finds_its_example(read, name):
    assert read(name, JOINED[name]) == SAID


def template(n):
    return f"You are a hotel's assistant.\nGuest: {ASKED[n]}\nAssistant:"


REFUSED = {
    "other-ids.jsonl": (shuffled(lambda n: {"qid": f"q{n}", "output": SAID[n]}), "looks like ids"),
    "index.csv": (delimited([["", "output"], *shuffled(lambda n: [n, SAID[n]])]), "looks like ids"),
    "template.jsonl": (
        shuffled(lambda n: {"prompt": template(n), "output": SAID[n]}),
        "'prompt' is another example's",
    ),
    "wrong-ids.jsonl": (
        [{"id": 3 - n, "input": ASKED[n], "output": SAID[n]} for n in range(3)],
        "line 1: by id .* example '3', but its 'input' is another",
    ),
    "other-split.jsonl": (
        [{"target": f"Something else {n}", "output": SAID[n]} for n in range(3)],
        "not this split's references",
    ),
    "two-answers.jsonl": (
        [{"input": ASKED[n % 3], "output": str(n)} for n in range(4)],
        "2 outputs and 1 example have this 'input'",
    ),
    "scattered.csv": ("dialogue_id,output\nsng1,a\nsng2,b\nsng1,c\n", "can't be matched"),
    "short.txt": (
        "prediction\none\ntwo\n",
        "2 outputs for 3 examples. Row 1 is read as the header",
    ),
    "foreign.txt": ("q7|At noon.\nq8|Ninety\nq9|Yes\n", "starts with an id or a number"),
    "quoted.txt": ('"At noon"\n"Ninety"\n"Yes"\n', "every line is in double quotes"),
    "numbered.txt": ("1. At noon\n2. Ninety\n3. Yes\n", "starts with an id or a number"),
    "unnamed.csv": ("Antwort\none\ntwo\n", "no column for the response"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_outputs_in_doubt_are_refused(read, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read(name, content, partial=True)


def test_a_csv_writers_quotes_are_no_part_of_the_text(read):
    texts = ["Yes, at noon.", "Ninety.", 'It is "fine".']
    assert read("o.txt", delimited([text] for text in texts)) == texts
    as_said = ['"Yes, at noon."', "No, ninety.", '"Fine, then."']
    assert read("o.txt", "\n".join(as_said) + "\n") == as_said


def test_the_options_that_a_refusal_names_settle_it(read):
    content = REFUSED["index.csv"][0]
    with pytest.raises(ColumnsNeeded, match=r"position=.*--output-column id="):
        read("o.csv", content)
    assert read("o.csv", content, columns={"position": "1"}) == SAID
    assert read("o.csv", content, columns={"id": ""}) == shuffled(SAID.__getitem__)
    assert read("o.csv", "\n".join(SAID), header_row=0) == SAID
    choices = [{"choices": [{"text": "no"}, {"text": text}]} for text in SAID]
    assert read("o.jsonl", choices, columns={"response": "beam|choices.1.text"}) == SAID


def test_the_reading_says_how_the_rows_were_joined(read):
    readings = []
    read("a.jsonl", JOINED["harness.jsonl"], readings=readings)
    in_order = [{"prompt": template(n), "output": SAID[n], "ms": 5} for n in range(3)]
    read("b.jsonl", in_order, readings=readings)
    assert [(one.join, one.columns_left_out) for one in readings] == [
        ("on 'doc.query'", ["doc_id"]),
        ("by order, checked against 'prompt'", []),
    ]


def test_only_outputs_that_show_it_may_cover_the_first_examples(read):
    first = "id,output\n2,b\n1,a\n"
    assert read("o.csv", first, partial=True, readings=(readings := [])) == ["a", "b"]
    assert readings[0].notes == ["It covers only the first 2 of 3 examples."]
    for content, partial, message in [
        (first, False, "Missing: 3"),
        ("id,output\n1,a\n3,c\n", True, "Missing: 2"),
        ("output\na\nb\n", True, "2 outputs for 3 examples"),
    ]:
        with pytest.raises(InputError, match=message):
            read("o.csv", content, partial=partial)


@pytest.mark.parametrize(("rows", "wrong"), [(50, 2), (5, 2), (50, 40)])
def test_with_a_limit_one_mistyped_id_is_all_that_is_blamed(write, rows, wrong):
    examples = read_dataset(write("d.jsonl", [{"id": f"e{n}", "ref": "a"} for n in range(50)]))
    outputs = [{"id": "typo" if n == wrong else f"e{n}", "output": "a"} for n in range(rows)]
    missing = f"Missing: e{wrong}. " if wrong < 5 else ""
    with pytest.raises(InputError, match=f"examples. {missing}Not in this split: typo. Give"):
        read_outputs(write("o.jsonl", outputs), examples.examples(), limit=5)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(st.sampled_from("abcdef"), min_size=2, max_size=6), st.randoms())
def test_reordered_outputs_are_joined_rightly_or_refused(write, topics, chance):
    rows = [{"input": f"about {topic}", "ref": f"gold {n}"} for n, topic in enumerate(topics)]
    examples = read_dataset(write("d.jsonl", rows), columns={"id": ""}).examples()
    outputs = [{"input": row["input"], "output": str(n)} for n, row in enumerate(rows)]
    chance.shuffle(outputs)
    try:
        found = read_outputs(write("o.jsonl", outputs), examples)
    except InputError:
        assert len(set(topics)) < len(topics)
    else:
        assert [topics[int(one.text)] for one in found] == topics


def test_e2e_rows_are_joined_on_their_meaning_representations(shared_data, write):
    examples = read_dataset(shared_data / "e2e").examples()
    rows = [
        [", ".join(f"{act.slot}[{act.values[0]}]" for act in example.acts), example.id]
        for example in examples
    ]
    random.Random(0).shuffle(rows)
    found = read_outputs(write("o.tsv", delimited([["MR", "output"], *rows], "\t")), examples)
    assert [one.text for one in found] == [example.id for example in examples]


@pytest.mark.parametrize(
    ("name", "prompt"),
    [("model_input", "Q: {} A:"), ("Eingabe", "Q: {} A:"), ("prompt", "{:.19}...")],
)
def test_prompts_show_a_wrong_order_whatever_their_name_or_length(read, name, prompt):
    rows = [[prompt.format(asked), said] for asked, said in zip(ASKED, SAID, strict=True)]
    assert read("o.csv", delimited([[name, "output"], *rows])) == SAID
    with pytest.raises(ColumnsNeeded, match=f"its '{name}' is another example's"):
        read("o.csv", delimited([[name, "output"], *shuffled(rows.__getitem__)]))


@pytest.mark.parametrize("name", ["answer", "response"])
def test_references_under_a_familiar_name_are_not_taken_for_outputs(read, name):
    said = ["At noon, sir.", "Just ninety.", "You can."]
    table = delimited([["input", name, "llama"], *zip(ASKED, GOLD, said, strict=True)])
    with pytest.raises(ColumnsNeeded, match="the outputs may be in 'llama'"):
        read("o.csv", table)
    assert read("o.csv", table, columns={"response": "llama"}) == said


def test_outputs_that_begin_with_their_prompts_are_asked_about(read):
    rows = [{"prompt": a, "generated_text": f"{a} {b}"} for a, b in zip(ASKED, SAID, strict=True)]
    with pytest.raises(ColumnsNeeded, match="begin with their 'prompt'"):
        read("o.jsonl", rows)
    assert read("o.jsonl", [{"prompt": asked, "output": asked} for asked in ASKED]) == ASKED


@pytest.mark.parametrize("wrap", [str.encode, lambda s: [s], lambda s: [{"generated_text": s}]])
def test_values_that_python_printed_are_not_scored_with_their_brackets(read, wrap):
    printed = [str(wrap(said)) for said in SAID]
    in_table = delimited([["input", "output"], *zip(ASKED, printed, strict=True)])
    for name, content in [("o.txt", "\n".join(printed)), ("o.csv", in_table)]:
        with pytest.raises(
            InputError, match=r"a program's quotes or brackets|JSON needs double quotes"
        ):
            read(name, content)
    assert read("o.jsonl", printed, columns={"keep": "yes"}) == printed


def test_single_quotes_around_every_output_are_removed(read):
    rows = "".join(f"'{acts}'\t'{said}'\n" for acts, said in zip(ACTS, SAID, strict=True))
    assert read("o.tsv", f"MR\toutput\n{rows}") == SAID
    assert read("o.txt", "'Noon.'\nNinety.\n'Yes.'\n") == ["'Noon.'", "Ninety.", "'Yes.'"]


def test_shuffled_row_numbers_are_not_passed_over(write):
    examples = read_dataset(write("d.txt", "\n".join("abcdefghijkl"))).examples()
    order = [*range(3, 12), 0, 1, 2]
    path = write("o.csv", delimited([["row", "output"], *([n, f"x{n}"] for n in order)]))
    with pytest.raises(ColumnsNeeded, match="'row' looks like ids"):
        read_outputs(path, examples)
    found = read_outputs(path, examples, columns={"position": "row"})
    assert [one.text for one in found] == [f"x{n}" for n in range(12)]


def test_formulas_that_were_never_calculated_are_no_outputs(read):
    def by_xlsxwriter(results):
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            (sheet := book.add_worksheet()).write_row(0, 0, ["raw", "output"])
            for row, (said, result) in enumerate(zip(SAID, results, strict=True), 1):
                sheet.write(row, 0, said)
                sheet.write_formula(row, 1, f"=TRIM(A{row + 1})", None, result)
        return file.getvalue()

    rows = [[said, f"=TRIM(A{row})"] for row, said in enumerate(SAID, 2)]
    for content in [workbook(A=[["raw", "output"], *rows]), by_xlsxwriter([0, 0, 0])]:
        with pytest.raises(InputError, match="'output' holds formulas that were never calculated"):
            read("o.xlsx", content)
        assert read("o.xlsx", content, columns={"response": "raw"}) == SAID
    assert read("o.xlsx", by_xlsxwriter(SAID)) == SAID


NAMES = st.sampled_from(["id", "idx", "item", "No.", "sample", "", "index", "row", "case", "#"])
IDS = {
    "from 0": list(range(8)),
    "from 1": list(range(1, 9)),
    "gaps": [2, 3, 5, 8, 13, 21, 34, 55],
    "names": [f"q{n}" for n in range(8)],
    "hashes": [f"{n * 7919:08x}f" for n in range(8)],
}
ORDERS = st.permutations(range(8))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.sampled_from(list(IDS)), NAMES, NAMES, ORDERS, st.none() | ORDERS, st.data())
def test_outputs_with_ids_under_any_name_are_joined_rightly_or_asked_about(
    write, kind, ours, theirs, order, other_order, data
):
    """The outputs share no word with their examples, so only the ids can show a wrong order."""
    ids, order = IDS[kind], data.draw(st.sampled_from([order, range(8)]))
    rows = [[ours, "context", "reference"], *([ids[n], f"Train {n}?", "At nine."] for n in order)]
    outputs = [[theirs, "output"], *([ids[n], "x" * (n + 1)] for n in other_order or range(8))]
    if theirs != "id" and data.draw(st.booleans()):  # A database numbers the rows too.
        outputs = [[number or "id", *row] for number, row in enumerate(outputs)]
    with suppress(InputError):
        examples = read_dataset(write("d.csv", delimited(rows))).examples()
        found = read_outputs(write("o.csv", delimited(outputs)), examples)
        assert [one.text for one in found] == ["x" * (n + 1) for n in order]


def test_measures_and_a_server_s_ids_are_not_taken_for_the_examples_ids(write):
    rows = [["id", "reference"], *([n, f"At {n}."] for n in range(1, 9))]
    examples = read_dataset(write("d.csv", delimited(rows))).examples()
    said = ([n, f"req_{9 - n}", 900 - 7 * n, "x" * n] for n in range(1, 9))
    path = write("o.csv", delimited([["id", "request_id", "latency_ms", "output"], *said]))
    assert [one.text for one in read_outputs(path, examples)] == ["x" * n for n in range(1, 9)]
