"""Chat logs of which several belong to one conversation."""

import random

import pytest

from evalsite.corpus.datasets import read_dataset
from evalsite.corpus.questions import ColumnsNeeded


def log(talk, replies, greeting="Hi."):
    texts = [greeting, "Hello.", *(f"Turn {n} of talk {talk}." for n in range(2 * replies - 2))]
    roles = ["user", "assistant"] * replies
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]}


def groups(path, **columns):
    found = {}
    for example in read_dataset(path, columns=columns).examples("test"):
        found.setdefault(example.dialogue_id, set()).add(example.id)
    return sorted(map(sorted, found.values()))


def test_logs_that_continue_each_other_are_one_conversation_in_any_order(write):
    logs = [log(talk, n) | {"id": f"{talk}{n}"} for talk in "abc" for n in (2, 3, 4)]
    random.Random(0).shuffle(logs)
    path = write("d.jsonl", logs)
    with pytest.raises(ColumnsNeeded, match="9 logs are the starts of 3 conversations"):
        groups(path)
    assert groups(path, replies="last") == [[f"{talk}{n}" for n in (2, 3, 4)] for talk in "abc"]
    assert len(groups(path, replies="last", dialogue_id="")) == 9


def test_a_log_of_a_greeting_alone_joins_no_conversations(write):
    assert len(groups(write("d.jsonl", [log("a", 1), *(log(talk, 2) for talk in "abcd")]))) == 5


@pytest.mark.parametrize(("key", "columns"), [("session_id", {}), ("t", {"dialogue_id": "t"})])
def test_a_key_beside_the_id_names_the_conversation(write, key, columns):
    logs = [log(n, 1, f"Ask {n}.") | {"id": n, key: "ab"[n % 2]} for n in range(4)]
    assert groups(write("d.jsonl", logs), replies="last", **columns) == [["0", "2"], ["1", "3"]]


def test_logs_that_end_with_the_user_or_share_their_id_are_joined_too(write):
    logs = [
        {"conversation_id": talk, "messages": log(talk, n, f"Hi, {talk}.")["messages"][:-1]}
        for talk in "abc"
        for n in (1, 2, 3)
    ]
    expected = [["1", "2", "3"], ["4", "5", "6"], ["7", "8", "9"]]
    assert groups(write("d.jsonl", logs), replies="last") == expected
    bare = [{"messages": one["messages"]} for one in logs]
    assert groups(write("e.jsonl", bare), replies="last") == expected


def test_the_conversation_s_key_may_have_capitals_and_stand_alone(write):
    logs = [log(n, 1, f"Ask {n}.") | {"sessionId": {"oid": n % 2}} for n in range(4)]
    found = groups(write("d.jsonl", logs), replies="last", dialogue_id="sessionId")
    assert found == [["1", "3"], ["2", "4"]]


def test_rows_whose_contexts_continue_each_other_are_one_conversation(write):
    logs = [log(talk, n)["messages"] for talk in "abc" for n in (2, 3)]
    path = write("d.jsonl", [{"prompt": one[:-1], "target": one[-1]["content"]} for one in logs])
    assert groups(path) == [["1", "2"], ["3", "4"], ["5", "6"]]
    assert len(groups(path, dialogue_id="")) == 6
