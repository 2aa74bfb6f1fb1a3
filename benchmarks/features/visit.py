"""One person's requests to a new site, by its pages or by its API."""

from contextlib import contextmanager

from evalsite.cli.client import Client
from tests.support.visitors import Researcher


class Visit:
    """Each request names a page and an API route, and the interface decides which is asked."""

    def __init__(self, sheet, work, site, interface):
        self.sheet, self.work, self.site, self.interface = sheet, work, site, interface
        self.pages = Researcher(site).new_project()
        self.api = Client(site.address, self.pages.token, print)
        self.by_page = interface == "Page"

    @contextmanager
    def timing(self, feature):
        """Work that is a job is timed until the job is done."""
        with self.sheet.timing(feature, self.interface, self.work, self.site.process.pid):
            yield
            self.site.finish_jobs()

    def last(self, table, condition="true"):
        return self.site.query(f"SELECT max(id) FROM {table} WHERE {condition}")[0][0]

    def upload(self, *paths):
        paths = [self.work.folder / path for path in paths]
        if self.by_page:
            return [self.pages.upload(path.name, path.read_bytes()) for path in paths]
        return [self.api.upload("/projects/1", path, lambda _: None) for path in paths]

    def post(self, page, route, method="POST", **fields):
        if self.by_page:
            return self.pages.post(page, **fields)
        return self.api.call(method, f"/projects/1/{route}", json=fields)

    def get(self, page, route):
        """Once the jobs are done."""
        self.site.finish_jobs()
        self.pages.get(page) if self.by_page else self.api.send("GET", f"/projects/1/{route}")

    def look(self, feature, page, route=None):
        """Nothing where this interface lacks the feature."""
        if (page if self.by_page else route) is not None:
            with self.timing(feature):
                self.get(page, route)
