"""Jobs that can be done again and again, and must give the same result every time.

Each function starts a job of the kind that it is listed under, and gives a function that reads the
job's result.
"""

import csv
import io
import json
import random
import time
import zipfile
from functools import cached_property
from itertools import count

from tenacity import retry, stop_after_attempt, wait_fixed

from tests.support.project import json_lines
from tests.support.served import completion, last_message
from tests.support.visitors import MODEL_SETTINGS, SMALL_TRAINING, Researcher, bookings

QUICK = ["train", "generate", "import", "delete", "ratings", "judge"]
SLOW = ["train-nlu", "label", "tests"]  # Each takes several seconds of CPU time.


def slow_judge(request):
    time.sleep(0.02)
    return completion(f"Rating: {1 + len(last_message(request)) % 5}\nReason: It is so long.")


class Chores:
    """The first of each kind is done with no fault. Some kinds need the result of one before."""

    def __init__(self, site, researcher, split, judge_server):
        self.site, self.researcher, self.split = site, researcher, split
        self.api, self.names = researcher.api, (f"chore {n}" for n in count())
        self.levels = (0.001 * (1 + n * 1e-8) for n in count())
        judge_server.answer = slow_judge
        endpoint = {"name": "judge", "address": judge_server.address, "model": "tiny"}
        researcher.post("/endpoints/new/", **endpoint, concurrency=4)
        self.results = {}

    @retry(stop=stop_after_attempt(3), wait=wait_fixed(2), reraise=True)
    def start(self, kind):
        """Gives the job's id. After a full disk, PostgreSQL may restart once more by itself."""
        read = getattr(self, f"_{kind.replace('-', '_')}")()
        self.results.setdefault(kind, []).append(read)
        return self._last("SELECT max(id) FROM jobs_job WHERE kind = ?", kind)

    def do_undisturbed(self, kinds):
        for kind in kinds:
            if kind == "generate":  # The first training has run its model already.
                self.results[kind] = self.results["train"][:1]
            else:
                self.start(kind)
                self.site.finish_jobs()

    def check(self):
        for kind, (undisturbed, *others) in self.results.items():
            expected = undisturbed()
            assert expected, f"{kind} has no result"
            assert all(read() == expected for read in others), f"a result of {kind} differs"

    def _last(self, sql, *values):
        return self.site.query(sql, *values)[0][0]

    def _download(self, path):
        return lambda: self.researcher.get(path).content

    def _newest_run(self):
        return self._download(f"runs/{self._last('SELECT max(id) FROM runs_run')}/export/")

    @cached_property
    def variant(self):
        return self._last("SELECT min(id) FROM runs_variant WHERE checkpoint_id IS NOT NULL")

    def _train(self):
        self.researcher.post("variants/new/train/", **SMALL_TRAINING, dataset=1, run_on_test="on")
        return self._newest_run()

    def _generate(self):
        self.researcher.post(f"variants/{self.variant}/copy/", **MODEL_SETTINGS, split=self.split)
        return self._newest_run()

    def _add_dataset(self):
        upload = self.researcher.upload("bookings.jsonl", bookings(), piece=20_000)
        return self.api("POST", "datasets", files=[upload], name=next(self.names))["id"]

    def _import(self):
        return self._download(f"datasets/{self._add_dataset()}/export/")

    def _delete(self):
        dataset = self._add_dataset()
        deadline = time.monotonic() + 2  # If its import has not ended by then, that is cancelled.
        ready = "SELECT ready FROM projects_dataset WHERE id = ?"
        while not self._last(ready, dataset) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.api("DELETE", f"datasets/{dataset}")
        return lambda: not self.site.query(ready, dataset)

    @cached_property
    def table_of_ratings(self):
        outputs = map(json.loads, self.researcher.get("runs/1/export/").text.splitlines())
        chance, ids = random.Random(0), [row["id"] for row in outputs]
        rows = (
            f"{id},{system},simulated {rater},{chance.randint(1, 5)}\n"
            for id in ids
            for system in ["echo", "template"]
            for rater in range(20)
        )
        return "".join(["id,system,annotator,fluency\n", *rows]).encode()

    def _ratings(self):
        files = [self.researcher.upload("ratings.csv", self.table_of_ratings)]
        body = {"files": files, "split": self.split, "name": next(self.names)}
        study = self.api("POST", "studies/imported", **body)["id"]
        return self._download(f"studies/{study}/ratings.csv")

    def _judge(self):
        judges = f"studies/{self._last('SELECT min(id) FROM annotation_study')}/judges"
        judge = self.api("POST", f"{judges}/prompted", endpoint=1, name=next(self.names))["id"]
        self.api("POST", f"{judges}/{judge}/start")

        def read():
            table = self.researcher.get(f"{judges}/{judge}/ratings.csv").text
            return [row | {"annotator": ""} for row in csv.DictReader(io.StringIO(table))]

        return read

    def _train_nlu(self):
        nlu = self.api("POST", "nlu-models", dataset=1, epochs=3, name=next(self.names))["id"]

        def read():
            download = self.researcher.get(f"variants/nlu/{nlu}/export/").content
            with zipfile.ZipFile(io.BytesIO(download)) as archive:
                return [archive.read(n) for n in archive.namelist() if n.endswith(".safetensors")]

        return read

    def _label(self):
        dataset = self.api("POST", "nlu-models/1/datasets", dataset=1, replace=True)["id"]
        return self._download(f"datasets/{dataset}/export/")

    @cached_property
    def large_board(self):
        """A researcher and a split, in a project of their own. A page can't resample its board."""
        researcher, chance = Researcher(self.site).new_project(), random.Random(0)

        def lines(field):
            texts = (" ".join(chance.choices("abcdefghijkl", k=8)) for _ in range(5000))
            return json_lines({"id": f"x{n}", field: t} for n, t in enumerate(texts)).encode()

        researcher.add_dataset("large.jsonl", lines("reference"))
        self.site.finish_jobs()
        split = self._last("SELECT max(id) FROM projects_split")
        files = [researcher.upload(f"{name}.jsonl", lines("response")) for name in "abcd"]
        researcher.api("POST", "runs/outputs", files=files, split=split)
        self.site.finish_jobs()
        return researcher, split

    def _tests(self):
        """Each level is new, so nothing is stored for it yet, but all need the same samples."""
        researcher, split = self.large_board
        board, query = f"splits/{split}/leaderboard", f"?test=bootstrap&level={next(self.levels)}"
        researcher.api("POST", f"{board}/tests{query}")

        def read():
            assert self.site.query("SELECT 1 FROM leaderboard_storedtest")
            return [pair["p"] for pair in researcher.api("GET", board + query)["comparisons"]]

        return read
