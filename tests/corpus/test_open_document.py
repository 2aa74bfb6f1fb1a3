"""Spreadsheets in the layout that LibreOffice saves."""

import io
import zipfile

import pytest

from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError

SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text", "manifest")
)
PADDING = '<table:table-cell table:number-columns-repeated="16381"/>'


def cell(text, more=""):
    start = f'<table:table-cell office:value-type="string" {more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def row(*cells, times=1):
    start = f'<table:table-row table:number-rows-repeated="{times}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def ods(*rows):
    sheet = f'<table:table table:name="Sheet1">{"".join(rows)}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {SPACES}/>")
        archive.writestr(
            "content.xml", f"<office:document-content {SPACES}>{body}</office:document-content>"
        )
    return file.getvalue()


def test_merged_and_repeated_cells_belong_to_each_of_their_rows_and_columns(write):
    content = ods(
        row(PADDING, times=2),
        row(*map(cell, ["dialogue_id", "context", "reference"]), PADDING),
        row(cell("d1", 'table:number-rows-spanned="2"'), cell("Hi?"), cell("Hello.")),
        row("<table:covered-table-cell/>", cell("Bye.", 'table:number-columns-repeated="2"')),
        row(PADDING, times=1_048_571),
    )
    dataset = read_dataset(write("d.ods", content))
    found = [(one.dialogue_id, one.last_user_text, *one.references) for one in dataset.examples()]
    assert found == [("d1", "Hi?", "Hello."), ("d1", "Bye.", "Bye.")]
    assert dataset.readings[0].format == "ods"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row(cell("x", 'table:number-columns-repeated="999"'), times=10**6)], "span more than"),
        ([row(PADDING, times=10**6), row(PADDING, cell("x"))], "span more than"),
        ([row(cell("x"), times="many")], "damaged"),
        (["<table:table-row>"], "damaged"),
    ],
)
def test_a_sheet_that_is_vast_or_damaged_is_refused(write, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(write("d.ods", ods(*rows)))
