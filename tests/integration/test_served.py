"""A tiny random model behind `transformers serve`, beside the same model run directly."""

import json
import subprocess
import sys

import pytest
import torch

from tests.generators.samples import END, TEXTS, save_checkpoint
from tests.support.project import json_lines
from tests.support.services import Service
from tests.support.site import EVALSITE, Site, migrated
from tests.support.visitors import Researcher

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}<s>assistant:"
NEW_TOKENS = 12
ROWS = [{"id": f"x{n}", "context": text, "reference": "Yes."} for n, text in enumerate(TEXTS)]


class TransformersServe(Service):
    def command(self):
        listening = ["--host", self.host, "--port", str(self.port), "--device", "cpu"]
        return [sys.executable, "-m", "transformers.cli.transformers", "serve", "tiny", *listening]


@pytest.fixture(scope="module")
def served():
    """The address, and a function that asks the model directly."""
    server = TransformersServe()
    model, tokenizer = save_checkpoint(server.folder / "tiny", "llama", chat_template=TEMPLATE)
    # The checkpoint's own settings must not decide how a variant decodes.
    own = {"eos_token_id": END, "repetition_penalty": 3.0, "no_repeat_ngram_size": 1, "top_k": 1}
    (server.folder / "tiny" / "generation_config.json").write_text(json.dumps(own))

    def directly(*texts):
        """The text that greedy decoding gives, and the tokens read and written."""
        roles = ["user", "assistant"] * len(texts)
        messages = [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]
        inputs = tokenizer.apply_chat_template(messages, return_tensors="pt")
        with torch.inference_mode():
            [tokens] = model.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS)
        read = inputs["input_ids"].shape[1]
        text = tokenizer.decode(tokens[read:], skip_special_tokens=True)
        return text.replace("\0", "").strip(), read, len(tokens) - read

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        with server:
            yield f"http://{server.host}:{server.port}/v1", directly


def generate(address, folder, rows, *options):
    (folder / "data.jsonl").write_text(json_lines(rows))
    (folder / "out.jsonl").unlink(missing_ok=True)
    command = [*EVALSITE, "generate", "tiny", "data.jsonl", "--endpoint", address]
    command += ["--max-new-tokens", str(NEW_TOKENS), "--out", "out.jsonl", *options]
    subprocess.run(command, cwd=folder, check=True)
    with (folder / "out.jsonl").open() as file:
        return list(map(json.loads, file))


def as_directly(row):
    return row["response"], row["usage"]["input_tokens"], row["usage"]["output_tokens"]


def test_the_command_gets_the_models_own_responses(served, tmp_path):
    address, directly = served
    expected = [directly(text) for text in TEXTS]
    assert len(set(expected)) == len(TEXTS)
    assert list(map(as_directly, generate(address, tmp_path, ROWS))) == expected


def test_sampling_samples_and_a_seed_repeats_it(served, tmp_path):
    address, directly = served

    def sampled(seed):
        options = ["--strategy", "sample", "--seed", str(seed)]
        return [row["response"] for row in generate(address, tmp_path, ROWS, *options)]

    first = sampled(1)
    assert first == sampled(1) != sampled(2)
    assert not set(first) & {directly(text)[0] for text in TEXTS}


def test_a_dialogue_that_is_too_long_loses_its_oldest_turns(served, tmp_path):
    address, directly = served
    texts = ["Hi", "Hello " * 200, "Thanks", "Goodbye!"]
    turns = [{"speaker": ["user", "system"][n % 2], "text": t} for n, t in enumerate(texts)]
    _, last = generate(address, tmp_path, [{"id": "long", "turns": turns}])
    assert as_directly(last) == directly("Thanks")


def test_the_site_checks_the_endpoint_and_runs_it(served, tmp_path):
    address, directly = served
    with Site(migrated(tmp_path / "site"), "--queue", "cpu") as site:
        researcher = Researcher(site).new_project()
        researcher.add_dataset("data.jsonl", json_lines(ROWS).encode())
        researcher.post("/endpoints/new/", name="lab", address=address, model="tiny", concurrency=4)
        checked = researcher.client.get(researcher.post("/endpoints/1/check/"))
        assert "lab answers, and serves tiny" in checked.text
        site.finish_jobs()
        researcher.api("POST", "variants/served", endpoint=1, split=1, max_new_tokens=NEW_TOKENS)
        site.finish_jobs()
        rows = map(json.loads, researcher.get("runs/1/export/").content.splitlines())
        assert list(map(as_directly, rows)) == [directly(text) for text in TEXTS]
