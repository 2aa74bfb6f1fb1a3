"""Every export is read back by a program that we didn't write."""

import csv
import io
import json
import shutil
import subprocess

import lxml.html
import openpyxl
import pytest
from markdown_it import MarkdownIt
from wcwidth import wcswidth

from evalsite.errors import InputError
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.table import Judgement
from evalsite.report.board import build_leaderboard
from evalsite.report.formats import FORMATS, render
from evalsite.report.model import System
from evalsite.report.writers.latex_text import escape
from tests.report.boards import column, perplexity, rouge

AWKWARD = [
    "gpt_2 & kb 50%",
    "=1+1",
    "@SUM(A1)",
    "[big] *new* `x` _y_ a|b",
    "<script>alert(1)</script>",
    "<r>rich</r>",
    r"\input{x} $a^b$ #1 ~",
    '"quoted", -- twice',
    "007",
    "Bär ßø α=0.5 Dąb",
    "Модель",
    "对话模型 🙂",
]
CONTROL, SPELLED_OUT = "bell\x07\x1b[2J\nnext", r"bell\x07\x1b[2J\nnext"


@pytest.fixture(scope="module")
def board():
    names = [*AWKWARD, CONTROL]
    scores = {name: rouge(95 - 7 * place, place) for place, name in enumerate(names)}
    vocabularies = {name: perplexity(9 + i, f"v_{i % 2}", i) for i, name in enumerate(names[:4])}
    ratings = [
        Judgement(str(example), name, {"<b>très_bien</b> %": 1 + (example + judge) % 5}, str(judge))
        for skipped, name in enumerate(names[:3])
        for example in range(skipped, 30)
        for judge in range(2)
    ]
    columns = [column(scores), column(vocabularies, "perplexity")]
    columns += rating_columns(ratings, study="#1 & 2")
    systems = [System(name, empty=1) for name in names]
    return build_leaderboard(columns, systems, title="R&D <i>[100%]</i>")


def names_in(page):
    rows = lxml.html.fromstring(page).xpath("(//table)[1]/tbody/tr")
    return [row[0].text_content() for row in rows]


def test_json_keeps_the_contract_and_has_no_nan(board):
    document = json.loads(render(board, "json"), parse_constant=pytest.fail)
    assert [system["name"] for system in document["systems"]] == [*AWKWARD, CONTROL]
    first = document["systems"][0]["scores"]["rougeL"]
    assert (first["value"], first["rank"], first["n"]) == (pytest.approx(95), [1, 1], 60)
    assert first["low"] < 95 < first["high"]
    assert document["systems"][-1]["scores"]["perplexity"]["value"] is None
    pair = document["comparisons"][0]
    assert (pair["metric"], pair["a"], pair["b"]) == ("rougeL", *AWKWARD[:2])
    assert pair["difference"] == pytest.approx(7)
    assert pair["p"] < pair["p_adjusted"]
    assert document["signatures"]["rougeL"] == "rouge"
    [agreement] = document["agreement"].values()
    assert (agreement["alpha"], agreement["kappa"]) == (
        board.agreement[0].alpha,
        board.agreement[0].kappa,
    )


def test_csv_holds_numbers_and_no_formula(board):
    rows = list(csv.DictReader(io.StringIO(render(board, "csv").decode("utf-8-sig"))))
    guarded = [AWKWARD[0], "'=1+1", "'@SUM(A1)", *AWKWARD[3:], SPELLED_OUT]
    assert [row["system"] for row in rows] == guarded
    assert float(rows[0]["rougeL"]) == board.rows[0].cells[0].value
    assert (rows[0]["rougeL_significance"], rows[-1]["perplexity"]) == ("beats all", "")


def test_csv_has_a_byte_order_mark_only_where_excel_needs_one(board):
    assert render(board, "csv").startswith(b"\xef\xbb\xbfsystem,")
    assert render(build_leaderboard([column({"a": rouge(9)})]), "csv").startswith(b"system,")


def test_xlsx_holds_numbers_and_no_formula(board):
    book = openpyxl.load_workbook(io.BytesIO(render(board, "xlsx")))
    assert book.sheetnames == ["Leaderboard", "Scores", "Comparisons", "Agreement", "Notes"]
    sheet = book["Leaderboard"]
    assert [cell.value for cell in sheet["A"][1:]] == [*AWKWARD, SPELLED_OUT]
    assert (sheet["B2"].value, sheet["B2"].font.bold) == (pytest.approx(95), True)
    assert sheet["B2"].number_format == '0.00"*"'
    kinds = {cell.data_type for sheet in book for row in sheet for cell in row}
    assert kinds == {"s", "n", "b"}


def test_markdown_shows_names_as_text(board):
    page = MarkdownIt("commonmark").enable("table").render(render(board, "markdown").decode())
    assert names_in(page) == [*AWKWARD, SPELLED_OUT]
    assert "<strong>95.00</strong>*" in page
    assert not lxml.html.fromstring(page).xpath("//script | //b | //i | //em | //code | //a")


def test_html_is_one_file_that_shows_names_as_text(board):
    for page in (render(board, "html").decode(), board._repr_html_()):
        assert names_in(page) == [*AWKWARD, SPELLED_OUT]
        assert not lxml.html.fromstring(page).xpath("//script | //b | //i | //@src | //@href")


def test_the_terminal_table_lines_up_and_sends_no_control_codes(board):
    text = render(board, "table").decode()
    assert "\x1b" not in text
    starts = {
        wcswidth(line[: line.index(row.cells[0].text)])
        for row, line in zip(board.rows, text.split("-\n", 1)[1].splitlines(), strict=False)
    }
    assert len(starts) == 1


def compiled(source, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    opening = rb"\documentclass{article}\usepackage{booktabs}\begin{document}Results."
    (folder / "paper.tex").write_bytes(b"\n".join([opening, source, rb"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return (folder / "paper.log").read_text(errors="replace")


def test_latex_compiles_with_awkward_names(board, tmp_path):
    source = render(board, "latex")
    assert "Missing character" not in compiled(source, tmp_path)
    assert rb"{gpt\_2 \& kb 50\%} & \textbf{95.00}\rlap{$^{*}$}" in source
    assert b"Significantly better than every other system" in source


def test_long_notes_follow_their_table_so_that_it_fits_the_page(tmp_path):
    results = {f"s{n}": rouge(30, n, note=f"Remark {n} is long. " * 20) for n in range(20)}
    source = render(build_leaderboard([column(results)]), "latex")
    assert source.index(rb"\end{table}") < source.index(b"Remark 19")
    assert "Float too large" not in compiled(source, tmp_path)


def test_latex_of_many_columns_fits_the_page(tmp_path):
    results = {"bert-hred-copy+graph": rouge(30), "bilstm": rouge(20, 1)}
    names = ["rouge1", "rouge2", "rougeL", "slot_error", "perplexity", "entity_f1_mem2seq"]
    ratings = [Judgement("1", "bilstm", {"slot consistency": 4, "intent relevance": 3})]
    columns = [column(results, name) for name in names if name != "perplexity"]
    board = build_leaderboard(columns + rating_columns(ratings))
    source = render(board, "latex")
    assert "Overfull \\hbox" not in compiled(source, tmp_path)
    *metrics, people, _ = source.decode().split("\\end{table}")
    assert "Human ratings on 1 example" in people and "ROUGE" not in people
    assert "{bert-hred-copy+graph}" in metrics[-1] and "{bert-hred-copy+graph}" not in people


def test_latex_compiles_with_any_character(tmp_path):
    points = [*range(0x600), *range(0x1E00, 0x2300), *range(0xFE00, 0x10000)]
    lines = ("".join(map(chr, points[start : start + 8])) for start in range(0, len(points), 8))
    definition = r"\providecommand{\evalsitetext}[2]{#2}"
    source = "\n\n".join([definition, *map(escape, lines)])
    assert "Missing character" not in compiled(source.encode(), tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_board_with_nothing_on_it_yet_is_written(format):
    board = build_leaderboard([column({"waiting": "Still running."})])
    content = render(board, format)
    if format == "xlsx":
        content = str(list(openpyxl.load_workbook(io.BytesIO(content))["Notes"].values)).encode()
    assert (b"waiting" if format == "csv" else b"Still running.") in content


def test_an_unknown_format_is_refused(board):
    with pytest.raises(InputError, match="Choose from: table, json"):
        render(board, "docx")
