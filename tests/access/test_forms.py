"""Every form of the site is safe to send twice, and an old tab does not undo a newer change."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import product
from pathlib import Path
from urllib.parse import urlencode, urljoin, urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.urls import resolve, reverse
from lxml import html

from evalsite.api.models import Token
from evalsite.endpoints.models import Endpoint
from evalsite.jobs import lifecycle
from evalsite.projects.models import Project, Role
from evalsite.web.repeats import recent_answers
from tests.access.routes import WORDS
from tests.access.visits import FILLED_IN, every_route, id_fields
from tests.access.world import all_rows, build
from tests.support.project import add_dataset, work_off_jobs

ROOT = Path(__file__).parents[2]
ACCOUNT = {"username": "newcomer", "password1": "an odd phrase 7", "password2": "an odd phrase 7"}
# The walk must get these accepted, or sending them twice would prove nothing.
MUST_CHANGE = {"variant-new", "snapshot-new", "invitation", "invite", "tokens", "project-new"}
MUST_CHANGE |= {"study-new", "study-annotators", "chat", "dataset-new", "study-delete", "users"}


def browser_of(username=None):
    client = Client(enforce_csrf_checks=True)
    if username:
        user = User.objects.get(username=username)
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def forms_on(client, address):
    """What a browser would send for each button of the page: an address and its fields."""
    answer = client.get(address)
    if answer.status_code != 200 or not answer["Content-Type"].startswith("text/html"):
        return
    page = html.fromstring(answer.getvalue())
    for form in page.xpath("//form[@method='post']"):
        buttons = form.xpath(".//button[not(@type='button')]")
        for button in buttons + page.xpath("//button[@form=$id]", id=form.get("id", "")):
            fields = {
                name: [""] for name in form.xpath(".//input[@type='hidden'][not(@value)]/@name")
            }
            for name, value in form.form_values():
                fields.setdefault(name, []).append(value.removeprefix("\n"))
            if button.get("name"):
                fields[button.get("name")] = [button.get("value", "")]
            action = urljoin(address, button.get("formaction") or form.get("action", ""))
            yield button.text_content(), action, fields


def form_with(client, address, label, action=""):
    return next(
        (to, fields)
        for text, to, fields in forms_on(client, address)
        if text == label and action in to
    )


def send(client, action, fields):
    return client.post(action, urlencode(fields, True), "application/x-www-form-urlencoded")


def twin_of(client):
    """The browser before it has read an answer, as on the second half of a double click."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies = deepcopy(client.cookies)
    return twin


@pytest.fixture
def world(project, chat_server):
    User.objects.filter(username="owner").update(is_superuser=True)
    owner = User.objects.get(username="owner")
    world = build("zz", {Role.OWNER: owner, Role.VIEWER: User.objects.get(username="viewer")})
    Token.issue(owner, "old")
    endpoint = Endpoint.objects.create(name="e", address=chat_server.address, model="m")
    world.ids |= {"endpoint_id": endpoint.pk, "token_id": owner.tokens.get().pk}
    return world


def test_every_form_is_handled_once(world):
    typed = FILLED_IN | id_fields(world.ids) | ACCOUNT | {"address": "http://127.0.0.1:1"}
    typed = {name: typed[name] for name in typed.keys() - {"vectors", "base_variant", "epochs"}}
    owner, pages = browser_of("owner"), [(browser_of(), f"/join/{world.links['join']}/")]
    for route in every_route():
        if not route.is_api and "token" not in route.arguments:
            words = {name: WORDS[name] for name in route.arguments if name in WORDS}
            for chosen in product(*words.values()):
                values = world.ids | dict(zip(words, chosen, strict=True))
                pages.append((owner, route.address(values)))
    forms = {
        (label, action): (client, fields)
        for client, address in pages
        for label, action, fields in forms_on(client, address)
    }
    before, changed = all_rows(), set()
    for (label, action), (client, fields) in forms.items():
        fields |= {name: typed[name] for name in typed if not any(fields.get(name, []))}
        with transaction.atomic():
            first, rows = send(twin_of(client), action, fields), all_rows()
            second = send(twin_of(client), action, fields)
            assert first.status_code in (200, 302, 409), (label, action)
            assert (second.status_code, second.content) == (first.status_code, first.content)
            assert second.cookies.output() == first.cookies.output(), (label, action)
            recent_answers.clear()  # The third comes later, or to a site that was restarted.
            send(twin_of(client), action, fields)
            assert all_rows() == rows, (label, action)
            transaction.set_rollback(True)
        if rows != before:
            changed.add(resolve(urlsplit(action).path).url_name)
    assert not MUST_CHANGE - changed


def test_every_form_in_a_template_has_the_token_that_tells_a_repeat():
    """The walk reaches only the forms that its project shows, but this reads them all."""
    without = {
        path.name
        for package in ["evalsite", "annotation"]
        for path in (ROOT / package).rglob("*.html")
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
        if "{% csrf_token %}" not in form
    }
    # Workers' pages have no cookies, and each of their actions is safe to repeat by itself.
    assert without == {"crowd.html", "talk.html", "mturk.html"}  # The last is sent to MTurk.


@pytest.mark.django_db(transaction=True)
def test_a_repeat_waits_for_the_first_request(project, monkeypatch):
    client, entered, repeated = browser_of("owner"), threading.Event(), threading.Event()
    action, fields = form_with(client, "/projects/new/", "Create project")
    create = Project.save

    def create_slowly(*arguments, **values):
        entered.set()
        repeated.wait(0.3)
        return create(*arguments, **values)

    def click():
        try:
            return send(twin_of(client), action, fields | {"name": "Once"})["Location"]
        finally:
            repeated.set()
            connection.close()

    monkeypatch.setattr(Project, "save", create_slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(click)
        assert entered.wait(30)
        assert pool.submit(click).result() == first.result()
    assert Project.objects.filter(name="Once").count() == 1


def test_a_double_click_on_join_signs_in_that_browser_and_no_other(project):
    link, client, stranger = (
        project.invitations.create().get_absolute_url(),
        browser_of(),
        browser_of(),
    )
    action, fields = form_with(client, link, "Create account and join")
    stranger.get(link)
    early = twin_of(client)
    for browser in [client, early, client]:  # The last has the cookies of the first answer.
        assert send(browser, action, fields | ACCOUNT)["Location"] == project.get_absolute_url()
        assert browser.get(project.get_absolute_url()).status_code == 200
    assert send(stranger, action, fields | ACCOUNT).status_code == 409
    assert stranger.get("/").status_code == 302


def test_a_late_repeat_links_to_the_result_and_a_reloaded_form_is_new(project):
    client, address = browser_of("owner"), f"/projects/{project.pk}/members/"
    form = form_with(client, address, "Make an invitation")
    send(client, *form)
    recent_answers.clear()
    page = send(client, *form).text
    assert "sent already" in page and f'href="{address}"' in page
    assert project.invitations.count() == 1
    send(client, *form_with(client, address, "Make an invitation"))
    assert project.invitations.count() == 2


def test_a_form_that_led_to_signing_in_can_be_sent_again(project):
    client = browser_of("owner")
    form = form_with(client, f"/projects/{project.pk}/members/", "Make an invitation")
    del client.cookies["evalsite_session"]
    assert send(client, *form)["Location"].startswith("/sign-in/")
    client.cookies["evalsite_session"] = browser_of("owner").cookies["evalsite_session"].value
    recent_answers.clear()
    send(client, *form)
    assert project.invitations.count() == 1


def test_an_old_tab_does_not_undo_a_newer_edit(world):
    client, ids = browser_of("owner"), world.ids
    home = f"/projects/{ids['project_id']}"
    study = f"{home}/studies/{ids['study_id']}"
    for address, label, newer in [
        (f"/endpoints/{ids['endpoint_id']}/", "Save", {"shared": "on"}),
        (f"{home}/members/settings/", "Save", {"description": "Newer"}),
        (f"{home}/variants/{ids['variant_id']}/rename/", "Rename", {"name": "Newer"}),
        (f"{home}/splits/{ids['split_id']}/metrics/", "Save and score", {"metrics": "chrf"}),
        (f"{study}/settings/", "Save", {"instructions": "Newer"}),
        (f"{study}/annotators/", "Save", {"withdraw": ""}),
        (f"{study}/annotators/", "Revoke", {"change": "renew"}),
        (f"{home}/members/", "Save", {"role": Role.EDITOR}),
    ]:
        old = [form for text, *form in forms_on(client, address) if text == label][-1]
        assert send(client, old[0], old[1] | newer).status_code == 302, address
        rows = all_rows()
        answer = send(client, *old)
        shown = client.get(answer["Location"]) if answer.status_code == 302 else answer
        assert re.search("out of date|has changed since", shown.text), address
        assert all_rows() == rows, address


def test_dismiss_in_an_old_tab_keeps_a_dataset_that_has_been_imported_since(project):
    client, dataset = browser_of("editor"), add_dataset(project, "foo,bar\nHi,Hello\n", "odd.csv")
    dismiss = form_with(client, dataset.get_absolute_url(), "Dismiss")
    lifecycle.retry(dataset.job, columns={"context": "foo", "reference": "bar"})
    work_off_jobs()
    send(client, *dismiss)
    work_off_jobs()
    assert project.datasets.get().ready


def test_a_deletion_asks_again_if_more_would_go_than_its_page_said(project):
    client, address = browser_of("owner"), f"/projects/{project.pk}/delete/"
    while_empty = form_with(client, address, "Delete")
    add_dataset(project, "context,reference\nHi,Hello\n", "new.csv")
    page = send(client, *while_empty).text
    assert "has changed" in page and "1 dataset" in page and Project.objects.exists()
    send(client, *form_with(client, address, "Delete"))
    assert not Project.objects.exists()


def test_an_old_tab_publishes_no_system_that_it_did_not_show(world):
    client, project = browser_of("owner"), Project.objects.get(pk=world.ids["project_id"])
    form = form_with(client, reverse("snapshot-new", args=[project.pk]), "Publish")
    project.variants.filter(generator="echo").update(name="not for the public")
    published = project.snapshots.count()
    assert "has changed" in send(client, *form).text and project.snapshots.count() == published


def test_a_viewer_is_told_of_a_public_link_that_is_kept_from_them(world):
    project = Project.objects.get(pk=world.ids["project_id"])
    project.snapshots.filter(with_annotators=False).delete()
    page = browser_of("viewer").get(reverse("snapshots", args=[project.pk])).text
    assert "Its link is public" in page and "Nothing is published" not in page
    assert project.snapshots.get().token not in page
