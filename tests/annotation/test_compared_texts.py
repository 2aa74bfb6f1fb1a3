"""A table of preferences that has both responses, through the pages."""

import pandas as pd
import pytest

from annotation.models import Study
from annotation.results import study_board
from evalsite.errors import InputError
from evalsite.judgements.unpacking import unpack_table
from tests.support.project import send_file
from tests.support.questions import Asked

PROMPTS = [f"When does train {n} leave?" for n in range(12)]
VOTES = pd.DataFrame(
    {"prompt": prompt, "model_a": a, "model_b": b, "judge": judge}
    | {"winner": "model_a" if (a == "fast") == bool(n % 3) else "model_b"}
    for n, prompt in enumerate(PROMPTS)
    for judge, a, b in [("kim", "fast", "slow"), ("lee", "slow", "fast")]
)
for side in "ab":
    VOTES[f"response_{side}"] = VOTES[f"model_{side}"] + " answers: " + VOTES.prompt


def as_chats(votes):
    chats = {
        f"conversation_{side}": [
            [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
            for prompt, reply in zip(votes.prompt, votes[f"response_{side}"], strict=True)
        ]
        for side in "ab"
    }
    votes = votes.assign(question_id=votes.index // 2, **chats)
    return votes.drop(columns=["prompt", "response_a", "response_b"])


@pytest.mark.parametrize("table", [VOTES, as_chats(VOTES)])
def test_it_becomes_a_dataset_its_runs_and_a_study(project, editor, table):
    send_file(project, editor, "dataset-rated", "v.json", table.to_json(orient="records"))
    split = project.splits().get()
    assert [one.last_user_text for one in split.read_examples()] == PROMPTS
    texts = split.runs.get(variant__name="slow").responses.order_by("position")
    assert [one.text for one in texts] == [f"slow answers: {prompt}" for prompt in PROMPTS]
    best = study_board(Study.objects.get()).rows[0]
    # With two systems, the strengths differ by the log of the odds, which here are 2 to 1.
    assert (best.name, best.cells[0].value) == ("fast", pytest.approx(0.6931 / 2, abs=1e-3))


def test_a_preference_counts_only_for_the_texts_that_were_compared(project, editor):
    send_file(project, editor, "dataset-rated", "v.csv", VOTES.to_csv(index=False))
    other = VOTES.replace("slow answers", "Another text", regex=True).to_csv(index=False)
    send_file(project, editor, "study-import", "o.csv", other, split=project.splits().get().pk)
    asked = Asked(project, editor)
    assert "not what slow wrote" in asked.form.question["problem"]
    asked.change(response_a="", response_b="")
    asked.confirm()
    assert study_board(Study.objects.get(name="o")).rows[0].name == "fast"


def test_chats_that_differ_earlier_have_no_example_in_common(tmp_path):
    table = as_chats(VOTES[VOTES.judge == "kim"].reset_index(drop=True))
    table["question_id"] = table.index
    table.at[3, "conversation_b"] = table.conversation_a[0] + table.conversation_b[3]
    table.to_json(path := tmp_path / "v.json", orient="records")
    with pytest.raises(InputError, match="two responses to one input"):
        unpack_table(path)


def test_an_answer_about_the_winner_leaves_a_prompt_s_votes_in_one_dialogue(project, editor):
    votes = VOTES.assign(choice=VOTES.winner, verdict=VOTES.winner).drop(columns="winner")
    votes = pd.concat([votes, votes.assign(judge="mo")])
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index_label="id"))
    asked = Asked(project, editor)
    first = asked.change(winner="choice").items[0]
    assert (first["preference"], first["Its response"]) == ("slow", VOTES.response_b[0])
    asked.confirm()
    examples = project.splits().get().read_examples()
    assert (len(examples), len({one.dialogue_id for one in examples})) == (24, 12)


def best_of(name):
    return study_board(Study.objects.get(name=name)).rows[0].name


def test_sides_under_unfamiliar_names_are_chosen_in_the_preview(project, editor):
    votes = VOTES.rename(columns={"model_a": "first", "model_b": "second"})
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index=False))
    asked = Asked(project, editor)
    asked.change(system_a="first", system_b="second")
    asked.confirm()
    assert best_of("v") == "fast"


def test_each_vote_can_be_an_example_after_an_earlier_question(project, editor):
    send_file(project, editor, "dataset-rated", "v.csv", VOTES.to_csv(index=False))
    votes = "winner,seconds\nb,3\nb,9\na,4\n"
    send_file(project, editor, "study-import", "o.csv", votes, split=project.splits().get().pk)
    for answer in ({"pair": "fast,slow"}, {}):
        asked = Asked(project, editor)
        asked.change(**answer)
        asked.confirm()
    assert best_of("o") == "slow"


def test_an_answer_about_marked_rows_keeps_the_responses(project, editor):
    votes = VOTES.assign(status=["rejected"] * 2 + ["ok"] * 22)
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index=False))
    Asked(project, editor).confirm()
    assert project.splits().get().examples == 11


def test_responses_that_were_sampled_again_make_examples_of_one_dialogue(project, editor):
    votes = VOTES.assign(question_id=VOTES.index // 2)
    votes.loc[votes.judge == "lee", ["model_b", "response_a"]] = ["third", "It was said anew."]
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index=False))
    Asked(project, editor).confirm()
    examples = project.splits().get().read_examples()
    assert (len(examples), len({one.dialogue_id for one in examples})) == (24, 12)


def test_chats_with_a_gap_are_not_taken_for_texts(tmp_path):
    table = as_chats(VOTES[VOTES.judge == "kim"].reset_index(drop=True))
    table.at[3, "conversation_b"] = None
    table.assign(question_id=table.index).to_json(path := tmp_path / "v.json", orient="records")
    with pytest.raises(InputError, match="two responses to one input"):
        unpack_table(path)


def test_examples_with_one_prompt_keep_their_votes_together(project, editor):
    votes = VOTES.assign(prompt=VOTES.prompt.where(VOTES.index > 3, "Any pets?"))
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index=False))
    for answer in ({"repeats": "all"}, {}):
        asked = Asked(project, editor)
        asked.change(**answer)
        asked.confirm()
    assert project.splits().get().examples == len(PROMPTS)


def test_a_named_pair_keeps_the_answers_to_each_further_question(project, editor):
    votes = VOTES[VOTES.judge == "kim"][["prompt", "winner", "response_a", "response_b"]]
    votes = votes.set_axis(["context", "winner", "ours", "theirs"], axis=1)
    votes["ours"] = "[inform] " + votes.ours
    send_file(project, editor, "dataset-rated", "v.csv", votes.to_csv(index=False))
    for answer in (
        {"pair": "fast,slow"},
        {"id": "context"},
        {"response_a": "ours", "response_b": "theirs"},
    ):
        asked = Asked(project, editor)
        asked.change(**answer)
        asked.confirm()
    assert best_of("v") == "fast"
