"""Flat datasets, and tables as people really save them."""

import csv
import gzip
import json
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.model import Act, Dataset, Dialogue, Turn
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.errors import InputError
from tests.corpus.packing import delimited, workbook, zipped

ROWS = [["id", "context", "reference"], ["007", "None", "Café, s’il vous plaît"], ["2", "", "N/A"]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
CLEAN = Dataset(
    [
        Dialogue("007", (Turn("user", "None"), Turn("system", "Café, s’il vous plaît", id="007"))),
        Dialogue("2", (Turn("system", "N/A", id="2"),)),
    ]
)


CSV = delimited(ROWS)
SAVED = {
    "plain.csv": CSV,
    "no-suffix": CSV,
    "tabs.txt": delimited(ROWS, "\t"),
    "semicolons.csv": delimited(ROWS, ";"),
    "sep-line.csv": "sep=;\n" + delimited(ROWS, ";"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf-16.csv": CSV.encode("utf-16"),
    "utf-16-without-bom.csv": CSV.encode("utf-16-be"),
    "crlf.csv": delimited(ROWS, end="\r\n"),
    "cr.csv": delimited(ROWS, end="\r"),
    "all-quoted.csv": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "other-names.csv": delimited([[" ID", "Input", "Gold Response"], *ROWS[1:]]),
    "titled.csv": delimited([["Outputs", "", ""], [], ["# made on Monday"], *ROWS]),
    "empty-rows.csv": delimited([*ROWS[:2], [], ["", " ", ""], ROWS[2], []]),
    "pandas-index.csv": delimited([[n, *row] for n, row in zip(["", 0, 1], ROWS, strict=True)]),
    "lines.jsonl": RECORDS,
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"data": RECORDS}, indent=2),
    "columns.json": json.dumps({name: cells for name, *cells in zip(*ROWS, strict=True)}),
    "under-a-key.json": json.dumps({"version": 2, "samples": RECORDS}),
    "nested.jsonl": [{"doc": record} for record in RECORDS],
    "r-write-table.tsv": delimited([ROWS[0], [1, *ROWS[1]], [2, *ROWS[2]]], "\t"),
    "sheet.xlsx": workbook(
        Notes=[["Read me first"]], Data=[["Title"], [], *ROWS[:2], [], [2, None, "N/A"]]
    ),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.zip": zipped({"d/data.xlsx": workbook(Data=ROWS), "__MACOSX/d/._data.xlsx": b"\0"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_clean_result(write, name):
    assert read_dataset(write(name, SAVED[name])) == CLEAN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Café", "cp1252"), ("it’s £5", "cp1252"), ("Привет", "cp1251"), ("はい", "shift_jis")],
)
@pytest.mark.parametrize("before", [1, 30_000])
def test_a_code_page_is_refused_and_never_guessed(write, text, encoding, before):
    path = write("refs.txt", ("hello\n" * before + text + "\n").encode(encoding))
    with pytest.raises(InputError, match=rf"refs.txt, line {before + 1}: .*Save it as UTF-8"):
        read_dataset(path)


def references(path, **options):
    return [example.references for example in read_dataset(path, **options).examples()]


@pytest.mark.parametrize("last", ["three", 'three"'])
def test_an_unmatched_quote_in_a_tsv_swallows_nothing(write, last):
    path = write("d.tsv", f'id\treference\n1\t"one\n2\ttwo\n3\t{last}\n')
    assert references(path) == [('"one',), ("two",), (last,)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", 'id,reference\n1,one\n2,"two\n3,three\n', "line 3: a double quote is not closed"),
        ("d.csv", "id,reference\n1,one\n2,yes, two\n", "line 3: the row has more cells"),
        ("d.csv", "id,reference,note\n1,one,\n2,yes, two,\n", "line 3: the row has more cells"),
        ("d.csv", 'id,reference\n1,"a\nb"\n2,\n', "line 4: the reference is empty"),
        ("d.csv", "id,reference\n1,one\n,two\n", "line 3: the id is empty"),
        ("d.csv", "split,reference\ntrain,one\n,two\n", "line 3: the split is empty"),
        ("d.csv", "acts,reference\nbye(),one\nask(a,two\n", r"line 3: the acts 'ask\(a'"),
        ("d.csv", "id,context,reference\n1,a,x\n1,b,y\n", "line 3: .*line 2, with other context"),
        ("d.csv", "id,reference\n", "no dialogues or examples"),
        ("d.jsonl", '{"reference": "a"}\n\n{"reference": }\n', "line 3: JSON is malformed"),
        ("d.jsonl", '{"reference": "a"}\n7\n', "line 2: expected a JSON object"),
        ("d.json", '[\n{"reference": "a"},\n]', "line 3: JSON is malformed"),
        ("d.xlsx", workbook(A=ROWS, B=ROWS), "sheets A, B all hold tables"),
        ("d.xlsx", workbook(A=[*ROWS, [3]]), "row 4: the reference and 'context' are empty"),
        ("d.xlsx", zipped({"xl/workbook.xml": "<"}), "workbook is damaged"),
        ("d.txt", "one\n\nthree\n", "line 2: the reference is empty"),
        ("d.txt", "name : Oak||Oak is a pub .\nname : Elm||Try Elm .\n", r"every line has '\|\|'"),
        ("d.csv", b"PAR1\0", "Parquet"),
        ("d.csv", b"id,ref\n\0\0", "not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_error_names_the_file_and_the_line(write, name, content, message):
    with pytest.raises(InputError, match=rf"^{name}.*{message}"):
        read_dataset(write(name, content))


def test_rows_with_one_split_and_id_are_one_example(write):
    text = "id,split,dialogue_id,ref\nb,test,d,b1\na,test,d,a1\nb,Train,e,t\nb,TEST,,b2\n"
    dataset = read_dataset(write("d.csv", text))
    assert [(e.id, e.dialogue_id, e.references) for e in dataset.examples()] == [
        ("b", "d", ("b1", "b2")),
        ("a", "d", ("a1",)),
    ]
    assert dataset.examples("train")[0].references == ("t",)


@pytest.mark.parametrize(
    "content",
    [
        "ref1,ref2\na,b\nc,\n",
        "reference,reference_2\na,b\nc,\n",
        "references,domain\n\"['a', 'b']\",\n['c'],\n",
        "references,domain\n\"['a'\n 'b']\",\n['c'],\n",
        [{"references": ["a", "b"]}, {"references": ["c", "", None]}],
    ],
)
def test_missing_references_are_never_padded(write, content):
    assert references(write("d.csv", content)) == [("a", "b"), ("c",)]


def test_e2e_rows_with_one_mr_are_one_example(write):
    text = (
        'mr,ref\n"name[Oak], area[north]",One.\nname[Elm],Two.\n"name[Oak], area[north]",Three.\n'
    )
    first, second = read_dataset(write("e2e.csv", text)).examples()
    assert first.acts == (Act("inform", "name", ("Oak",)), Act("inform", "area", ("north",)))
    assert (first.references, second.references) == (("One.", "Three."), ("Two.",))


def test_rows_that_only_share_their_acts_stay_apart(write):
    assert references(write("d.csv", "acts,ref\nbye(),a\nbye(),b\n")) == [("a",), ("b",)]


@pytest.mark.parametrize(
    "context",
    [
        {"context": ["Hi", "Hello", "A cab"]},
        {"history": ["Hi", "Hello"], "query": "A cab"},
        {
            "messages": [
                {"role": "user", "content": "Hi"},
                {"role": "assistant", "content": "Hello"},
                {"role": "user", "content": "A cab"},
            ]
        },
    ],
)
def test_the_system_turns_of_a_context_are_not_examples(write, context):
    (example,) = read_dataset(write("d.jsonl", [{**context, "reference": "Where to?"}])).examples()
    history = [(turn.speaker, turn.text) for turn in example.history]
    assert history == [("user", "Hi"), ("system", "Hello"), ("user", "A cab")]


def test_knowledge_and_entities_come_from_cells(write):
    rows = [
        ["ref", "kb", "entities"],
        ["Oak at 7", '[["Oak", "opens", 7]]', "Oak; 7"],
        ["Bye", "", ""],
    ]
    first, second = read_dataset(write("d.csv", delimited(rows))).examples()
    assert first.knowledge == (("Oak", "opens", "7"),)
    assert (first.turn.entities, second.turn.entities) == (("Oak", "7"), ())


def test_knowledge_may_be_passages_and_a_reference_may_be_absent(write):
    rows = [
        {"context": "Pets?", "knowledge": "No pets.", "reference": "No."},
        {"context": "Wifi?", "knowledge": ["Wifi is free.", ["Oak", "wifi", "free"]]},
    ]
    first, second = read_dataset(write("d.jsonl", rows)).examples()
    assert (first.passages, first.references) == (("No pets.",), ("No.",))
    assert (second.passages, second.triples) == (("Wifi is free.",), (("Oak", "wifi", "free"),))
    assert second.references == ()


def test_numpys_nested_arrays_are_triples(write):
    cell = (
        "[array(['Oak', 'opens', '7'], dtype=object)\n "
        + "array(['Oak', \"chef's\", 'x'], dtype=object)]"
    )
    (example,) = read_dataset(write("d.csv", delimited([["ref", "kb"], ["a", cell]]))).examples()
    assert example.knowledge == (("Oak", "opens", "7"), ("Oak", "chef's", "x"))


def test_unfamiliar_columns_are_asked_for_with_a_preview(write):
    path = write("d.csv", "My table\n\nid,frage,antwort\n1,Wann?,Um 7\n")
    with pytest.raises(ColumnsNeeded, match="--column reference=NAME") as raised:
        read_dataset(path)
    asked = raised.value
    assert (asked.file, asked.header) == ("d.csv", ["id", "frage", "antwort"])
    assert asked.preview == [["1", "Wann?", "Um 7"]]
    assert (asked.required, asked.found) == ([], {"id": "id"})
    (example,) = read_dataset(path, columns={"reference": "Antwort", "context": "frage"}).examples()
    assert (example.last_user_text, example.references) == ("Wann?", ("Um 7",))


def test_two_likely_columns_are_not_chosen_between(write):
    with pytest.raises(ColumnsNeeded, match="'gold' and 'target'"):
        read_dataset(write("d.csv", "gold,target\na,b\n"))


def test_a_chosen_column_must_exist(write):
    with pytest.raises(ColumnsNeeded, match="no column named 'frage'"):
        read_dataset(write("d.csv", CSV), columns={"context": "frage"})


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, we do.", "No, sorry."],
        ["[name] is open", "{time} then"],
        ["hello", "question, answer", "response", "bye"],
        ['"Up" is on', "1 ticket", "# of seats?"],
        ["Your question, answer, and code are saved.", "Sure, it is, thanks.", "Bye, now, you."],
        ["1 ticket for you", "2 tickets for you"],
    ],
)
def test_plain_text_is_not_mistaken_for_anything_else(write, lines):
    assert references(write("refs.txt", "\n".join(lines) + "\n\n")) == [(line,) for line in lines]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.text('a,;|" \n#é\u2028', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read(write, texts, separator):
    path = write("d.csv", delimited([["id", "reference"], *enumerate(texts)], separator))
    assert references(path) == [(text,) for text in texts]
