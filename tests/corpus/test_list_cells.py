"""Lists as databases print them in a CSV file."""

import pandas as pd
import pytest

from evalsite.corpus.datasets import read_dataset
from evalsite.errors import InputError


def examples(write, columns=None, **table):
    path = write("d.csv", pd.DataFrame(table).to_csv(index=False))
    return read_dataset(path, columns=columns).examples()


@pytest.mark.parametrize(
    "cell", ["[It is open!, 'Yes, it is.']", '{Open.,"Yes, it is."}', 'c("Open.", "It is.")']
)
def test_a_mark_does_not_leave_a_list_s_brackets_in_the_references(write, cell):
    with pytest.raises(InputError, match="2: 'references' holds a list that is neither JSON"):
        examples(write, {"between": ","}, id=["a", "b"], references=[cell, cell])


@pytest.mark.parametrize("column", ["reference", "context", "knowledge", "entities"])
def test_an_unquoted_list_far_below_quoted_ones_is_refused(write, column):
    lists = [f"['Yes, at {n}.', 'No, at {n}.']" for n in range(300)] + ["[At six]"]
    table = {"id": range(301), "reference": "Hello."} | {column: lists}
    with pytest.raises(InputError, match=f"302: '{column}' holds a list"):
        examples(write, **table)


def test_entities_keep_no_brackets(write):
    with pytest.raises(InputError, match="'entities' holds a list"):
        examples(write, reference=["Oak opens at six."], entities=["[Oak, six]"])


def test_texts_that_only_start_and_end_with_brackets_stay_texts(write):
    (example,) = examples(
        write,
        {"between": "|||"},
        context=["[INST] Where, and when? [/INST]"],
        reference=["[name] is at [place] ||| [name] opens at [time]"],
        entities=["[name], [place]"],
    )
    assert example.last_user_text == "[INST] Where, and when? [/INST]"
    assert example.references == ("[name] is at [place]", "[name] opens at [time]")


UNQUOTED = ["[Oak opens at six, It has a garden]", '{Oak,"a garden"}', 'c("Oak", "a garden")']


@pytest.mark.parametrize("cell", UNQUOTED)
@pytest.mark.parametrize("column", ["references", "context", "knowledge"])
def test_a_column_in_which_no_list_is_quoted_is_refused_at_once(write, column, cell):
    table = {"id": [1, 2], "references": "Hello."} | {column: cell}
    with pytest.raises(InputError, match=f"2: '{column}' holds a list.*lists=text"):
        examples(write, **table)


@pytest.mark.parametrize(
    "table",
    [
        {"dialogue_id": 1, "speaker": ["user", "system"], "text": ["When?", "At six."]},
        {"messages": ['[{"role": "user", "content": "When?"}]']},
    ],
)
def test_the_knowledge_of_turns_and_chat_logs_is_checked_too(write, table):
    with pytest.raises(InputError, match="'knowledge' holds a list"):
        examples(write, **table, knowledge=UNQUOTED[0])
    (example,) = examples(write, {"lists": "text"}, **table, knowledge=UNQUOTED[0])
    assert example.passages == (UNQUOTED[0],)


@pytest.mark.parametrize("cell", ['{"name": "Oak", "area": "north"}', "(smiles, and waves)"])
def test_an_object_or_an_aside_is_a_text(write, cell):
    (example,) = examples(write, knowledge=[cell], reference=[cell])
    assert (example.passages, example.references) == ((cell,), (cell,))


def test_a_reference_may_only_look_like_a_list(write):
    (example,) = examples(write, {"lists": "text"}, answer=['["a", "b"]'])
    assert example.references == ('["a", "b"]',)
