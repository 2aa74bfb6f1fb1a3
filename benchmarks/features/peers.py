"""What a researcher would write without Evalsite. Each imports only what it uses.

Each is spared part of the work. Those that score are given bare texts, and test no pair or one
baseline only. The script for ratings does not allow for dialogues and annotators.
"""

import json
from collections import namedtuple

HUB_MODEL = "google/flan-t5-small"
MAX_NEW_TOKENS = 32
ROUGES = ["rouge1", "rouge2", "rougeL"]

Peer = namedtuple("Peer", "function name")
_SCRIPT = "pandas, SciPy, krippendorff and statsmodels"
PEERS = {
    "score, default metrics": Peer("usual_scripts", "sacrebleu and rouge-score"),
    "score, BLEU and ROUGE": Peer("quickest_libraries", "bleuscore and rouge-rust"),
    "score, BLEU with a bootstrap": Peer("paired_bootstrap", "sacrebleu"),
    "analyse ratings": Peer("agreement", _SCRIPT),
    "analyse ratings, a tenth unrated": Peer("agreement_with_gaps", _SCRIPT),
    "analyse preferences": Peer("bradley_terry", "evalica, with 1,000 resamples"),
    "run a Hugging Face model": Peer("generate", "transformers' generate"),
}


def size_of(folder):
    return json.loads((folder / "size.json").read_text())


def _texts(folder):
    systems = {
        path.stem: [json.loads(line)["response"] for line in path.read_bytes().splitlines()]
        for path in sorted(folder.glob("outputs/*.jsonl"))
    }
    return json.loads((folder / "references.json").read_text()), systems


def usual_scripts(folder):
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu import BLEU, CHRF

    references, systems = _texts(folder)
    metrics = BLEU(references=[references]), CHRF(references=[references])
    for texts in systems.values():
        print(*(metric.corpus_score(texts, None) for metric in metrics))
        list(map(RougeScorer(ROUGES).score, references, texts))


def quickest_libraries(folder):
    import bleuscore
    import fast_rouge

    references, systems = _texts(folder)
    listed = [[reference] for reference in references]
    for texts in systems.values():
        rouge = fast_rouge.score_batch_flat(references, texts)
        print(bleuscore.compute(listed, texts, 4, False)["bleu"])
        print(*(sum(getattr(rouge, f"{name}_fmeasure")) / len(texts) for name in ROUGES))


def paired_bootstrap(folder):
    from sacrebleu import BLEU
    from sacrebleu.significance import PairedTest

    references, systems = _texts(folder)
    metrics = {"bleu": BLEU(references=[references])}
    PairedTest(list(systems.items()), metrics, None, test_type="bs", n_samples=1000)()


def agreement(folder, name="ratings.csv"):
    from itertools import combinations

    import krippendorff
    import numpy
    import pandas
    from scipy.stats import ttest_rel
    from statsmodels.stats.inter_rater import fleiss_kappa

    table = pandas.read_csv(folder / name)
    for criterion in table.columns[4:]:
        means = table.pivot_table(criterion, "id", "system")
        pairs = (means[[a, b]].to_numpy() for a, b in combinations(means, 2))
        print(means.mean(), [ttest_rel(*both[~numpy.isnan(both).any(1)].T) for both in pairs])
        counts = table.groupby(["id", "system", criterion]).size().unstack(fill_value=0).to_numpy()
        alpha = krippendorff.alpha(value_counts=counts, level_of_measurement="ordinal")
        print(alpha, fleiss_kappa(counts))


def agreement_with_gaps(folder):
    agreement(folder, "gaps.csv")


def bradley_terry(folder):
    import evalica
    import pandas

    rows = pandas.read_csv(folder / "preferences.csv")
    sides = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    columns = rows["system_a"], rows["system_b"], rows["winner"].map(sides)
    # Its default, BCa, would also fit the model once for each row.
    print(evalica.bootstrap(evalica.bradley_terry, *columns, bootstrap_method="percentile").low)


def generate(folder):
    """On the prompts that Evalsite makes, in batches of like length."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    prompts = sorted(json.loads((folder / "prompts.json").read_text()), key=len)
    tokenizer = AutoTokenizer.from_pretrained(HUB_MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(HUB_MODEL)
    for start in range(0, len(prompts), 8):
        batch = tokenizer(
            prompts[start : start + 8], padding=True, truncation=True, return_tensors="pt"
        )
        print(tokenizer.batch_decode(model.generate(**batch, max_new_tokens=MAX_NEW_TOKENS)))
