"""bleurt-pytorch, the reference for BLEURT, which needs transformers 4 and so lives apart.

`run` calls this file's other functions in a process that finds those packages first, and
shares torch with this one.
"""

import hashlib
import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

PACKAGES = [
    "bleurt-pytorch==0.0.1",
    "transformers==4.57.6",
    "tokenizers==0.22.2",
    "huggingface_hub==0.36.2",
    # This Hub client needs requests, which the newer one beside Evalsite does not bring.
    *["requests", "urllib3", "certifi", "charset_normalizer", "idna"],
]


def install():
    """The folder of packages, made once. Raises `CalledProcessError` if pip cannot fetch them."""
    key = hashlib.sha256(f"{PACKAGES} {sysconfig.get_config_var('SOABI')}".encode()).hexdigest()
    folder = Path(__file__).resolve().parents[2] / f".venv-bleurt-{key[:8]}"
    if not folder.is_dir():
        partial = folder.with_name(f"{folder.name}-{os.getpid()}")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", partial, *PACKAGES], check=True, capture_output=True)
        partial.rename(folder)
    return folder


def run(calls):
    """The results of calls, each a (function's name, keyword arguments)."""
    process = subprocess.run(
        [sys.executable, "-P", __file__],
        input=json.dumps(calls, default=str),
        env={**os.environ, "PYTHONPATH": str(install()), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(process.stderr)
    return json.loads(process.stdout.splitlines()[-1])


def save(folder, texts, tokenizer, vocabulary, shape, safetensors=True):
    """A checkpoint with random weights, and a tokeniser learnt from the texts."""
    import torch
    from bleurt_pytorch import BleurtConfig, BleurtForSequenceClassification

    Path(folder).mkdir(parents=True)
    learn = {"wordpiece": _wordpiece, "sentencepiece": _sentencepiece}[tokenizer]
    learn(folder, texts, vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    model = BleurtForSequenceClassification(BleurtConfig(vocab_size=vocabulary, **shape))
    with torch.no_grad():  # biases start at 0 and scales at 1, which would hide a lost tensor
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder, safe_serialization=safetensors)


def _wordpiece(folder, texts, size):
    from bleurt_pytorch.bleurt.tokenization_bleurt_fast import BleurtTokenizerFast
    from tokenizers import BertWordPieceTokenizer

    learner = BertWordPieceTokenizer()
    learner.train_from_iterator(texts, vocab_size=size, min_frequency=1, show_progress=False)
    return BleurtTokenizerFast(learner.save_model(folder)[0])


def _sentencepiece(folder, texts, size):
    from bleurt_pytorch.bleurt.tokenization_bleurt_sp import BleurtSPTokenizer
    from sentencepiece import SentencePieceTrainer

    path = Path(folder) / "spm.model"
    with path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            vocab_size=size,
            hard_vocab_limit=False,
            pad_id=0,
            pad_piece="[PAD]",
            unk_id=1,
            unk_piece="[UNK]",
            bos_id=-1,
            eos_id=-1,
            control_symbols=["[CLS]", "[SEP]", "[MASK]"],
            num_threads=1,
            minloglevel=2,
        )
    return BleurtSPTokenizer(str(path))


def score(folder, references, responses, limit=512):
    """As bleurt-pytorch's own instructions score, in batches of 32 in the given order."""
    import torch
    from bleurt_pytorch import BleurtForSequenceClassification
    from bleurt_pytorch.bleurt.tokenization_bleurt_fast import BleurtTokenizerFast
    from bleurt_pytorch.bleurt.tokenization_bleurt_sp import BleurtSPTokenizer

    # Its BleurtTokenizer picks between these by errors that transformers has since changed.
    kind = BleurtSPTokenizer if (Path(folder) / "spm.model").exists() else BleurtTokenizerFast
    tokenizer = kind.from_pretrained(folder)
    model = BleurtForSequenceClassification.from_pretrained(folder).eval()
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    scores = []
    start = time.process_time()
    with torch.inference_mode():
        for i in range(0, len(references), 32):
            inputs = tokenizer(
                references[i : i + 32],
                responses[i : i + 32],
                padding="longest",
                truncation=True,
                max_length=limit,
                return_tensors="pt",
            )
            scores += model(**inputs.to(model.device)).logits.flatten().tolist()
    return {"scores": scores, "seconds": time.process_time() - start}


if __name__ == "__main__":
    print(json.dumps([globals()[name](**arguments) for name, arguments in json.load(sys.stdin)]))
