from annotation.importing import start_import
from tests.support.project import json_lines, upload, work_off_jobs


def import_ratings(split, rows, name="Crowd", **choices):
    file = upload(split.dataset.project, "ratings.jsonl", json_lines(rows))
    study = start_import(split, name, file, **choices)
    work_off_jobs()
    return type(study).objects.get(pk=study.pk)


def simulated_ratings(split, means, examples=60, annotators=("Ann", "Bo")):
    return [
        {"id": example.id, "system": system, "annotator": who, "quality": mean + (n + k) % 2}
        for n, example in enumerate(split.read_examples()[:examples])
        for system, mean in means.items()
        for k, who in enumerate(annotators)
        if n % 7 or k
    ]


def content(response):
    return b"".join(response.streaming_content)
