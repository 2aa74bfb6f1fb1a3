"""References that a script has joined to their inputs, or put between marks."""

import json

import pytest

import evalsite
from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError

TEXTS = [f"room {n} of the B&B has {n % 4} beds" for n in range(30)]


def lines(form):
    return "".join(form.format(text, n) + "\n" for n, text in enumerate(TEXTS))


@pytest.mark.parametrize("mark", [" & ", "||", " => ", " [SEP] "])
def test_lines_with_a_mark_are_asked_about_and_cut_into_columns(write, mark):
    path = write("d.txt", lines("inform ( room = {1} )" + mark + "{0}"))
    with pytest.raises(InputError, match=r"every line has.*between="):
        read_dataset(path)
    said = {"between": mark.strip(), "acts": "1", "reference": "2"}
    examples = read_dataset(path, columns=said).examples()
    assert [one.references for one in examples] == [(text,) for text in TEXTS]
    assert examples[7].acts[0].values == ("7",)
    assert mark in read_dataset(path, columns={"between": ""}).examples()[0].references[0]


def test_a_mark_that_may_belong_to_a_text_is_refused(write):
    path = write("d.txt", lines("hello {1} & {0}") + "bye & see you at Smith & Sons\n")
    with pytest.raises(InputError, match="line 31: this line has '&' more often"):
        read_dataset(path, columns={"between": "&", "reference": "2"})


@pytest.mark.parametrize("form", ["eos {0} eos", "Wizard: {0}", "{0} XXEND", "ask {1} & {0}"])
def test_what_frames_every_reference_and_no_output_is_asked_about(write, form):
    dataset = write("d.csv", "reference\n" + lines(form))
    with pytest.raises(InputError, match=r"references hold.*keep=yes"):
        evalsite.score(dataset, write("o.txt", lines("{0}")))
    board = evalsite.score(dataset, write("same.txt", lines(form)))
    assert board.cell("same", "bleu").value == pytest.approx(100)


def test_bare_marks_around_the_outputs_are_asked_about(write):
    with pytest.raises(InputError, match="outputs hold marks of a text's start or end"):
        evalsite.score(TEXTS, write("o.txt", lines("{0} EOS")))


def test_a_usual_first_word_or_full_stop_is_no_mark(write):
    board = evalsite.score([f"The {text} ." for text in TEXTS], write("o.txt", lines("{0}")))
    assert board.cell("o", "rouge1").value > 90


def test_comments_above_json_are_passed_over_and_lines_keep_their_numbers(write):
    banner = "####\n# Made by a script #\n####\n"
    dataset = read_dataset(write("d.json", banner + json.dumps([{"reference": "# Hi"}], indent=1)))
    assert dataset.examples()[0].references == ("# Hi",)
    assert "comments above" in dataset.readings[0].how()
    with pytest.raises(InputError, match="line 5"):
        read_dataset(write("d.jsonl", banner + '{"reference": "Hi"}\n{"reference"\n'))
