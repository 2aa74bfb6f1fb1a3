"""Files that real tools save, and that must not be scored as they stand."""

import csv
import io
import json
import random

import pandas as pd
import polars as pl
import pytest
import sacrebleu

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.outputs import read_outputs
from evalsite.errors import InputError

ASKED = ["Is the pool open today", "How much is a double room", "Can I bring my dog along"]
GOLD = ["It opens at noon.", "It is ninety a night.", "Dogs are welcome."]
SAID = ["At noon, sir.", "Just ninety.", "You can."]
DATA = pd.DataFrame({"context": ASKED, "reference": GOLD})
ECHOED = [f"User: {asked}\tBot: {said}" for asked, said in zip(ASKED, SAID, strict=True)]
CONTINUED = [f"{asked} {said}" for asked, said in zip(ASKED, SAID, strict=True)]


@pytest.fixture
def read(write):
    examples = read_dataset(write("data.csv", DATA.to_csv())).examples()

    def texts(name, content, **options):
        return [one.text for one in read_outputs(write(name, content), examples, **options)]

    return texts


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"prompt": ASKED, "output": CONTINUED}, "begin with their 'prompt'"),
        ({"id": [1, 2, 3], "output": ECHOED}, "repeat the user's last turn"),
        ({"output": [f"<pad> {said}</s>" for said in SAID]}, "special tokens such as <pad>"),
        ({"output": GOLD, "llama": SAID}, "holds the references"),
    ],
)
def test_naming_the_column_passes_no_check_over(read, table, cause):
    content = pd.DataFrame(table).to_csv(index=False)
    for columns in ({}, {"response": "output"}, {"response": "output", "keep": ""}):
        with pytest.raises(InputError, match=cause):
            read("o.csv", content, columns=columns)
    assert read("o.csv", content, columns={"keep": "yes"}) == table["output"]


def test_plain_text_with_prompts_is_asked_about(read):
    with pytest.raises(InputError, match="repeat the user's last turn"):
        read("o.txt", "\n".join(CONTINUED))
    assert read("o.txt", "\n".join(CONTINUED), columns={"keep": "yes"}) == CONTINUED


def test_a_task_whose_references_repeat_the_prompt_is_scored(write):
    data = write("d.csv", DATA.assign(reference=CONTINUED).to_csv())
    board = evalsite.score(data, write("o.txt", "\n".join(CONTINUED)), metrics=["bleu"])
    assert board.cell("o", "bleu").value == pytest.approx(100)


def test_several_systems_are_not_pooled_unless_they_are_said_to_be_a_router(read):
    both = pd.concat([DATA.assign(model=name, prediction=SAID) for name in "ab"])
    with pytest.raises(InputError, match=r"several systems \('a', 'b'\), where one is expected"):
        read("all.csv", both.to_csv(index=False))
    routed = DATA.assign(model=list("aba"), prediction=SAID).to_csv()
    with pytest.raises(InputError, match="on different examples"):
        read("o.csv", routed)
    assert read("o.csv", routed, columns={"system": ""}) == SAID


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("o.json", json.dumps([[{"generated_text": s}] for s in SAID]), "Hugging Face pipeline"),
        ("o.jsonl", [[{"generated_text": s}] for s in SAID], "Hugging Face pipeline"),
        ("o.json", json.dumps(dict(zip(ASKED, SAID, strict=True))), "texts as its keys"),
        ("o.json", json.dumps(dict.fromkeys(ASKED, SAID[:1])), "texts as its keys"),
        ("o.csv", "id,response\n", "a header and no outputs"),
        ("o.txt", "\n".join(["# predictions", *SAID]), "first line is a heading"),
    ],
)
def test_a_refusal_of_outputs_names_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content)


ARRAYS = pd.concat([DATA, DATA.assign(reference=SAID)]).astype("string").groupby("context")
QUOTED = DATA.assign(reference='Say "yes" now')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ARRAYS.reference.unique().to_csv(), "line 2: a cell holds pandas' printed"),
        (QUOTED.to_csv(quoting=csv.QUOTE_NONE, escapechar="\\"), "has a backslash before it"),
    ],
    ids=["arrays", "backslashes"],
)
def test_a_refusal_of_a_dataset_names_the_cause(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(write("d.csv", content))


def test_stacked_tables_lose_no_references(write):
    stacked = pd.concat([DATA[:2], DATA[2:].rename(columns={"reference": "response"})])
    path = write("d.csv", stacked.to_csv(index=False))
    with pytest.raises(InputError, match="reference='reference,response'"):
        read_dataset(path)
    examples = read_dataset(path, columns={"reference": "reference,response"}).examples()
    assert [list(one.references) for one in examples] == [[text] for text in GOLD]


def test_references_are_neither_lost_nor_made_of_padding(write):
    def references(table, **options):
        dataset = read_dataset(write("d.csv", table.to_csv(na_rep="NA")), **options)
        return [list(one.references) for one in dataset.examples()]

    padded = DATA.assign(ref2=[SAID[0], None, None])
    assert references(padded) == [[GOLD[0], SAID[0]], GOLD[1:2], GOLD[2:]]
    with pytest.raises(InputError, match="'alt_reference' may hold further references"):
        references(DATA.assign(alt_reference=SAID))
    for between in (" | ", "; ", "\n"):
        joined = [between.join(pair) for pair in zip(GOLD, SAID, strict=True)]
        with pytest.raises(InputError, match="several references between"):
            references(pd.DataFrame({"references": joined}))


def test_a_line_break_outside_quotes_makes_no_example(write):
    with pytest.raises(InputError, match="line 3: this line seems to go on"):
        read_dataset(write("d.tsv", "context\treference\nHi\tHello.\nHow are you?\nBye\tCiao\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("You can.</s>", "special tokens"),
        ("You can.<|im_end|>", "special tokens"),
        ("You can.<end_of_turn>", "special tokens"),
        ("You c@@ an.", "subwords"),
        ("▁You ▁can .", "subwords"),
        ("You can.\\nBye.", "escapes"),
        ("It &apos;s fine.", "HTML escapes"),
        ("It’s fine.".encode().decode("cp1252"), "another code page"),
        ("#NAME?", "sign for no value"),
    ],
)
def test_a_mark_in_one_late_output_is_asked_about_unless_references_have_it(write, text, cause):
    plain, marked = ["Yes."] * 99, ["Yes."] * 98 + [text]
    outputs = write("o.txt", "\n".join(marked))
    with pytest.raises(InputError, match=f"{cause}.*1 output .first for example 99.*keep=yes"):
        read_outputs(outputs, read_dataset(write("a.txt", "\n".join(plain))).examples())
    assert read_outputs(outputs, read_dataset(outputs).examples())[-1].text == text


@pytest.mark.parametrize(
    "form",
    [
        "Assistant: {}",
        "assistant\n\n{}",
        '"{}"',
        '{{"response": "{}"}}',
        "ChatCompletionMessage(content='{}')",
        "[{}, Fine]",
        "{} ||| -0.25",
    ],
)
def test_a_form_that_only_one_side_has_is_asked_about(write, read, form):
    with pytest.raises(InputError, match="the outputs hold"):
        read("o.jsonl", [{"output": form.format(said)} for said in SAID])
    dataset = write("d.jsonl", [{"ref": form.format(text)} for text in GOLD])
    with pytest.raises(InputError, match=r"the references hold|several references|holds a list"):
        evalsite.score(dataset, write("o.txt", "\n".join(SAID)))


def test_other_columns_may_show_a_rival_or_a_failure(read):
    with pytest.raises(InputError, match="could be in 'output', 'cleaned_output'"):
        read("o.csv", pd.DataFrame({"output": ASKED[::-1], "cleaned_output": SAID}).to_csv())
    with pytest.raises(InputError, match="'text' holds the prompts"):
        read("o.csv", pd.DataFrame({"text": ASKED, "llama": SAID}).to_csv())
    failed = [{"output": None, "error": {"message": "Too many requests"}}]
    with pytest.raises(InputError, match="1 request failed"):
        read("o.jsonl", [{"output": said} for said in SAID[:2]] + failed)


def test_fairseq_s_log_is_put_in_order(read):
    lines = ["2024-05-01 10:00:00 | INFO | fairseq_cli.generate | loading model(s)"]
    for n in (2, 0, 1):
        lines += [f"S-{n}\t{ASKED[n]}", f"T-{n}\t{GOLD[n]}", f"H-{n}\t-0.5\tpie@@ ces"]
        lines += [f"D-{n}\t-0.5\t{SAID[n]}", f"P-{n}\t-0.1 -0.9"]
    assert read("generate-test.txt", "\n".join(lines)) == SAID
    with pytest.raises(InputError, match="no line D-0"):
        read("generate-test.txt", "\n".join(line for line in lines if "-0\t" not in line))


def test_real_outputs_in_a_wrong_order_are_known_by_their_words(shared_data, write):
    examples = read_dataset(shared_data / "dstc9/dataset.jsonl").examples()
    said = [one.text for one in read_outputs(shared_data / "dstc9/outputs/team03.jsonl", examples)]
    assert len(read_outputs(write("o.txt", "\n".join(said) + "\n"), examples)) == len(said)
    for texts, cause in [
        (["Outputs of team 3", *said[:-1]], "shifted"),
        ([*said[:1500], *said[1501:], "Done."], "shifted"),
        (random.Random(0).sample(said, len(said)), "not in the examples' order"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_outputs(write("o.txt", "\n".join(texts) + "\n"), examples)
    # This system is hardly better than chance, and its outputs are in order all the same.
    examples = read_dataset(shared_data / "soccer/dataset.jsonl.gz").examples()
    weak = read_outputs(shared_data / "soccer/outputs/kg-copy.jsonl", examples)
    assert read_outputs(write("o.json", json.dumps([one.text for one in weak])), examples) == weak


@pytest.mark.parametrize("form", ["_go {} _eos", "{} _EOS", "{} __eou__"])
def test_a_decoder_s_marks_in_the_references_are_asked_about(write, form):
    references = write("test.tgt", "\n".join(map(form.format, GOLD)))
    with pytest.raises(InputError, match="the references hold special tokens such as _"):
        evalsite.score(references, [write("o.txt", "\n".join(SAID))])


def test_words_with_underscores_are_no_special_tokens(read):
    said = ["Just _go_ there.", "It is [value_pad] now.", "Call to_go today."]
    assert read("o.txt", "\n".join(said)) == said


def test_numbered_columns_of_sentences_are_offered_together(write):
    table = pd.DataFrame({"talk": ASKED, "summary1": GOLD, "summary2": CONTINUED})
    path = write("d.csv", table.to_csv(index=False))
    with pytest.raises(InputError, match="reference='summary1,summary2'"):
        read_dataset(path)
    first, *_ = read_dataset(path, columns={"reference": "summary1,summary2"}).examples()
    assert list(first.references) == [GOLD[0], CONTINUED[0]]


def test_results_may_name_their_model_beside_their_lists(write, read):
    content = json.dumps({"model": "t5", "predictions": SAID, "references": [[x] for x in GOLD]})
    assert [one.references[0] for one in read_dataset(write("r.json", content)).examples()] == GOLD
    assert read("o.json", content) == SAID


def test_a_parquet_file_on_which_polars_aborts_is_refused(write):
    table = {"id": [1, 2, 3], "reference": [["a b", "c"], ["d"], ["a b"]], "context": [*"xy", None]}
    pl.DataFrame(table).write_parquet(saved := io.BytesIO(), compression="uncompressed")
    content = bytearray(saved.getvalue())
    content[49] = 127  # With this count of values, polars asks for two exabytes.
    with pytest.raises(InputError, match="is damaged, or needs more memory"):
        read_dataset(write("d.parquet", bytes(content)))


SECOND = ["From noon on.", "Ninety each night.", "Yes, bring it."]
LONG = pd.DataFrame({"input": ASKED, "first": GOLD, "second": SECOND, "prediction": SAID})
EXPLODED = (
    LONG[["input", "prediction"]]
    .assign(reference=list(zip(GOLD, SECOND, strict=True)))
    .explode("reference")
)
MELTED = LONG.melt(["input", "prediction"], value_name="reference").drop(columns="variable")


@pytest.mark.parametrize("table", [EXPLODED, MELTED])
def test_a_row_for_each_reference_is_asked_about(write, table):
    path = write("d.csv", table.to_csv(index=False))
    with pytest.raises(InputError, match=r"another reference in 3 rows.*--column id=input"):
        read_dataset(path)
    assert len(read_dataset(path, columns={"id": ""}).examples()) == 6
    examples = read_dataset(path, columns={"id": "input"}).examples()
    assert [(one.id, one.history[0].text) for one in examples] == list(
        zip("123", ASKED, strict=True)
    )
    board = evalsite.score(path, {"a": path}, columns={"id": "input"}, metrics=["chrf"])
    expected = sacrebleu.corpus_chrf(SAID, [GOLD, SECOND]).score
    assert board.cell("a", "chrf").value == pytest.approx(expected)


@pytest.mark.parametrize("differing", [{"prediction": SAID * 2}, {"bleurt": [0.1, 0.2] * 3}])
def test_the_rows_of_one_example_must_have_one_output(write, differing):
    table = EXPLODED.rename_axis("id")
    examples = read_dataset(path := write("d.csv", table.to_csv())).examples()
    assert [one.text for one in read_outputs(path, examples)] == SAID
    with pytest.raises(InputError, match="Repeated: 0, 1, 2"):
        read_outputs(write("o.csv", table.assign(**differing).to_csv()), examples)


def test_a_repeated_row_number_tells_equal_inputs_apart(write):
    path = write("d.csv", EXPLODED.assign(input=[ASKED[0]] * 4 + [ASKED[2]] * 2).to_csv())
    with pytest.raises(InputError, match="--column id='column 1'"):
        read_dataset(path)
    examples = read_dataset(path, columns={"id": "column 1"}).examples()
    assert [one.text for one in read_outputs(path, examples)] == SAID


def test_a_greeting_may_recur(write):
    table = pd.DataFrame({"context": ["Hi", "Hi", *ASKED, "Hi"], "reference": SAID + GOLD})
    assert len(read_dataset(write("d.csv", table.to_csv())).examples()) == 6


@pytest.mark.parametrize("name", ["item", ""])
def test_the_rows_numbers_in_another_order_are_not_joined_to_the_rows(write, name):
    """R keeps a row's number when a table is sorted, and writes it under no name."""
    gold = [f"It is platform {n} today." for n in range(6)]
    said = [f"It is platform {n} now." for n in range(6)]
    table = pd.DataFrame({name: [3, 1, 2, 6, 4, 5], "human": gold, "pred": said})
    path = write("d.csv", table.to_csv(index=False))
    with pytest.raises(InputError, match="may hold the examples' ids"):
        evalsite.score(path, path, columns={"reference": "human"})
    for said_of_id in "1", "":
        board = evalsite.score(path, path, columns={"reference": "human", "id": said_of_id})
        expected = sacrebleu.corpus_chrf(said, [gold]).score
        assert board.cell("d", "chrf").value == pytest.approx(expected)


def test_nor_are_such_numbers_that_several_systems_share(write):
    table = pd.DataFrame({"item": [3, 1, 2, 4], "human": [f"It is {n}." for n in range(4)]})
    both = pd.concat([table.assign(model=name, pred=table.human) for name in "ab"])
    path = write("d.csv", both.to_csv(index=False))
    with pytest.raises(InputError, match="share the values of 'item'"):
        evalsite.score(path, path, columns={"reference": "human"})


def test_a_lone_split_is_scored_whatever_its_name(write):
    path = write("dev.csv", DATA.assign(pred=GOLD).to_csv())
    assert evalsite.score(path, path).cell("dev", "chrf").value == 100


def test_r_s_dots_hide_neither_the_references_nor_the_inputs(read):
    table = pd.DataFrame({"user.utterance": ASKED, "human.response": GOLD, "model.response": SAID})
    assert read("o.csv", table.to_csv(index=False)) == SAID
    assert read("o.csv", table[::-1].to_csv(index=False)) == SAID


def test_columns_that_are_named_like_outputs_are_offered(read):
    table = pd.DataFrame({"gold": GOLD, "pred_t5": SAID, "pred_bart": SAID})
    with pytest.raises(InputError, match="may be response=pred_t5,pred_bart"):
        read("o.csv", table.to_csv(index=False))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"d.db": b"SQLite format 3\0\xff"}, "an SQLite database"),
        ({"dataset_dict.json": '{"splits": []}', "test/d.arrow": b"\xff" * 8}, "an Arrow file"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, tmp_path, files, cause):
    for name, content in files.items():
        write(f"data/{name}", content)
    with pytest.raises(InputError, match=cause):
        read_dataset(tmp_path / "data")


def test_r_s_row_numbers_may_be_in_any_order(read):
    rows = [f'"{3 * n + 2}"\t"{ASKED[n]}"\t"{SAID[n]}"' for n in (2, 0, 1)]
    assert read("o.tsv", "\n".join(['"prompt"\t"output"', *rows])) == SAID
    rows = [f'"{n + 1}"\t"{text}"\t""' for n, text in enumerate(SAID)]
    assert read("o.tsv", "\n".join(['"output"\t"error"', *rows])) == SAID
    assert read("o.csv", "id,output\n1,3,C\n2,1,A\n3,2,B\n", columns={"id": "id"}) == [*"ABC"]
    with pytest.raises(InputError, match="R's row number, or the line ends in"):
        read("o.tsv", "id\toutput\n1\tA\t\n2\tB\t\n3\tC\t\n")
    with pytest.raises(InputError, match="more cells than the header"):
        read("o.csv", "id,output\n1,Yes, at noon\n2,Well, ninety\n3,Yes, you can\n")


@pytest.mark.parametrize("lines", [1, 4])
def test_a_header_alone_is_refused(write, lines):
    with pytest.raises(InputError, match="holds no dialogues or examples"):
        read_dataset(write("d.csv", "context,reference,item" + "\n" * lines))
