import json

import httpx2
import psutil

from evalsite.server.dispatcher import PAGE_THREADS
from tests.support.site import wait_for
from tests.support.visitors import Researcher


def test_pages_run_apart_from_saves_and_come_back_after_a_kill(site_without_models):
    site = site_without_models
    researcher = Researcher(site).new_project()
    rows = [{"context": f"{n} " * 5000, "reference": f"Answer {n}"} for n in range(1500)]
    researcher.add_dataset("long.jsonl", "\n".join(map(json.dumps, rows)).encode())
    site.finish_jobs()
    export = f"{researcher.project}datasets/1/export/"
    # Downloads that are given up halfway must leave their pipes fit for the next request.
    for _ in range(PAGE_THREADS + 1):
        with researcher.client.stream("GET", export) as download:
            assert next(download.raise_for_status().iter_raw())
    lines = researcher.client.get(export).text.splitlines()
    assert [json.loads(line)["turns"][-1]["text"] for line in lines] == [
        row["reference"] for row in rows
    ]

    server = psutil.Process(site.process.pid)
    (pages,) = [one for one in server.children() if one.cmdline() == server.cmdline()]
    pages.suspend()
    try:
        with httpx2.Client(base_url=site.address, trust_env=False) as annotator:
            assert annotator.get("/healthz").status_code == 200
            assert "link" in annotator.post("/rate/x/work", json={"do": "resume"}).json()["error"]
    finally:
        pages.kill()
    wait_for(lambda: researcher.client.get(researcher.project).status_code == 200, 60)
