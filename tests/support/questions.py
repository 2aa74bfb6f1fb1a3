from tests.support.project import work_off_jobs


class Asked:
    """The page of the project's open question, as a browser fills it in."""

    def __init__(self, project, client, file=None):
        asking = (job for job in project.jobs.all() if job.result.get("question"))
        job = next(job for job in asking if file in (None, job.result["question"]["file"]))
        self.client, self.address = client, job.get_absolute_url() + "columns/"
        self.form = client.get(self.address).context["form"]

    def values(self):
        return {field.name: field.value() for field in self.form if field.value() is not None}

    def change(self, **changes):
        self.form = self.client.get(self.address, self.values() | changes).context["form"]
        return self.form.preview

    def confirm(self, **more):
        response = self.client.post(self.address, self.values() | more)
        work_off_jobs()
        return response
