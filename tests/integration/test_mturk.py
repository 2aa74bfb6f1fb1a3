"""The crowd link in Mechanical Turk's frame. The browser's requests to MTurk never leave it."""

from html import escape
from urllib.parse import parse_qs, urlencode

from playwright.sync_api import expect

from tests.support.site import Site, migrated
from tests.support.visitors import SimulatedAnnotator, fill

SANDBOX = "https://workersandbox.mturk.com"


def test_a_worker_previews_accepts_rates_and_submits(tmp_path, new_page):
    with Site(migrated(tmp_path / "site"), "--queue", "cpu") as site:
        researcher, split = fill(site)
        study = researcher.api("POST", "studies", name="Secret", split=split)["id"]
        link = researcher.api("PUT", f"studies/{study}/crowd", quota=1, completion_code="C0DE")
        page, submitted = new_page(), []
        # Chromium asks before a public page may show one from loopback.
        page.context.grant_permissions(["local-network-access"])

        def as_mturk(route):
            if route.request.method == "POST":
                submitted.append((route.request.url, parse_qs(route.request.post_data)))
                return route.fulfill(body="Thank you")
            address = escape(f"{link['link']}?{route.request.url.partition('?')[2]}")
            frame = f'<iframe src="{address}" width="900" height="500"></iframe>'
            return route.fulfill(body=frame, content_type="text/html")

        page.context.route("https://**/*", as_mturk)
        frame = page.frame_locator("iframe")
        page.goto(f"{SANDBOX}/task?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H1")
        expect(frame.locator("main")).to_contain_text("This is a preview")
        assert not frame.get_by_role("link").count()

        accepted = {"assignmentId": "A1", "hitId": "H1", "workerId": "W1", "turkSubmitTo": SANDBOX}
        page.goto(f"{SANDBOX}/task?{urlencode(accepted)}")
        with page.context.expect_page() as opened:
            frame.get_by_role("link", name="Open the task").click()
        tab = opened.value
        tab.get_by_role("button", name="Continue").click()
        [(token, name)] = site.query("SELECT token, name FROM annotation_annotator")
        assert name == "W1"
        worker = SimulatedAnnotator(site, token)
        worker.rate_one()
        while worker.task:
            worker.rate_one()
        tab.reload()
        expect(tab.locator("#code code")).to_have_text("C0DE")

        frame.get_by_label("Completion code").fill("C0DE")
        frame.get_by_role("button", name="Submit").click()
        expect(frame.locator("body")).to_have_text("Thank you")
        answer = {"assignmentId": ["A1"], "completion_code": ["C0DE"]}
        assert submitted == [(f"{SANDBOX}/mturk/externalSubmit", answer)]
