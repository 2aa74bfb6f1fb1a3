"""Where a table could be read in two ways, the reader asks, and then says what it read."""

import datetime
import io

import openpyxl
import pytest

from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.reading import describe
from evalsite.errors import InputError
from tests.corpus.packing import workbook

TALK = [["Is it far", "Two miles."], ["Any parking there", "Behind the inn."]]
NAMES = ["Guest says", "Host says"]
CHOSEN = {"context": "Guest says", "reference": "Host says"}


def pairs(dataset):
    return [[one.last_user_text, *one.references] for one in dataset.examples()]


SHEETS = {
    "gap": ([[*NAMES, "Kind"], [*TALK[0], "question"], [], [*TALK[1], "answer"]], CHOSEN),
    "title": ([["Calls in May"], NAMES, *TALK], CHOSEN),
    "hash": ([["# of call", *NAMES], [1, *TALK[0]], [2, *TALK[1]]], CHOSEN),
    "wrapped": ([["Guest\nsays", "Host\nsays"], *TALK], CHOSEN),
    "equal": ([["Text", "Text"], *TALK], {"context": "1", "reference": "2"}),
    "one familiar": ([["Guest says", "Answer"], *TALK], {**CHOSEN, "reference": "Answer"}),
    "familiar by chance": (
        [[*NAMES, "Source", "Output"], *([*row, "mail", "ok"] for row in TALK)],
        CHOSEN,
    ),
}


@pytest.mark.parametrize("name", SHEETS)
def test_a_persons_sheet_is_asked_about_and_then_read_whole(write, name):
    rows, columns = SHEETS[name]
    path = write("d.xlsx", workbook(A=rows))
    with pytest.raises(ColumnsNeeded, match="--column reference=NAME"):
        read_dataset(path)
    assert pairs(read_dataset(path, columns=columns)) == TALK


def test_responses_of_several_systems_are_not_taken_for_references(write):
    with pytest.raises(ColumnsNeeded, match="responses of the systems in 'model'"):
        read_dataset(write("d.csv", "model,context,response\nt5,Hi,Hey\ngpt2,Bye,Ciao\n"))


def test_the_sheet_the_header_row_and_the_code_page_can_be_chosen(write):
    book = write("d.xlsx", workbook(Old=[["ref"], ["x"]], New=[["ref", "a"], NAMES, *TALK]))
    assert pairs(read_dataset(book, sheet="new", header_row=2, columns=CHOSEN)) == TALK
    files = [write("a.txt", "Café\n".encode("cp1252")), write("b.txt", "Café\n")]
    dataset = read_dataset(files, encoding="windows-1252")
    assert pairs(dataset) == [["", "Café"]] * 2
    assert [one.encoding for one in dataset.readings] == ["cp1252", ""]
    for name in ("klingon", "zip"):
        with pytest.raises(InputError, match=f"no encoding named '{name}'"):
            read_dataset(files, encoding=name)


def test_files_may_have_different_headings(write):
    files = [write("a.csv", "soll\none\n"), write("b.csv", "ziel\ntwo\n")]
    assert pairs(read_dataset(files, columns={"reference": "soll|ziel"})) == [
        ["", "one"],
        ["", "two"],
    ]


def test_the_reading_names_all_that_was_left_out(write):
    text = "Calls\nid;prompt;gold;mood\n1;Hi;Hey;calm\n\nid;prompt;gold;mood\n2;Bye;;glad\n"
    assert describe(read_dataset(write("d.csv", text)).readings) == [
        "d.csv (2 rows used): CSV with semicolons, header in row 2. Columns: id; "
        "'prompt' as context; 'gold' as reference. "
        "Left out: 'mood'; 1 row (empty); 1 row (the header again). "
        "There is no reference for 1 example."
    ]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_cells_that_a_sheet_shows_otherwise_are_named(write):
    book = openpyxl.Workbook()
    for row in [["reference"], [datetime.time(9, 5)], ["Yes"], [0.25]]:
        book.active.append(row)
    book.active["A4"].number_format = "0%"
    (note,) = read_dataset(write("d.xlsx", saved(book))).readings[0].notes
    assert "2 cells otherwise than as read: '09:05:00' in row 2, '0.25' in row 4" in note


def test_a_merged_cell_belongs_to_each_of_its_rows(write):
    book = openpyxl.Workbook()
    for row in [["dialogue_id", "reference"], ["d", "a"], [None, "b"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    examples = read_dataset(write("d.xlsx", saved(book))).examples()
    assert [one.dialogue_id for one in examples] == ["d", "d"]
