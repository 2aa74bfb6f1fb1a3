"""No answer is lost to a reload, a lost connection or another tab."""

from playwright.sync_api import expect

from tests.journeys.rating.steps import (
    MARKUP,
    answers_of,
    ask_only,
    begin,
    create_and_invite,
    rate,
    rate_everything,
    stored,
)
from tests.support.site import serious_accessibility_faults


def test_a_half_rated_item_survives_a_reload_a_lost_connection_and_a_night(lab, owner, new_page):
    link = create_and_invite(owner)
    page = begin(new_page(), link)
    text = page.locator(".response").text_content()
    page.keyboard.type("543")
    expect(page.locator("#status")).to_have_text("Not saved yet")

    lab.python("from annotation.models import Task; Task.objects.update(active_at=0)")
    owner.get_by_role("button", name="Add annotators").click()
    rate_everything(new_page(), owner.get_by_label("Link of A02").input_value())
    # Release 0.1.0 kept only the values and the comment.
    page.evaluate("""() => {
      const key = Object.keys(localStorage).find((name) => name.startsWith("evalsite-drafts"));
      const { values, comment } = JSON.parse(localStorage[key])["1:0"];
      localStorage[key] = JSON.stringify({ "1:0": { values, comment } });
    }""")
    page.reload()
    expect(page.locator(".response")).to_have_text(text)
    assert page.locator(":checked").count() == 3

    page.context.set_offline(True)
    page.keyboard.type("21")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Not saved")
    assert stored(lab, link) == []
    page.context.set_offline(False)
    expect(page.locator("#status")).to_have_text("Saved")

    # The server stores this one, but its answer is lost on the way back.
    page.route("**/work", lambda route: (route.fetch(), route.abort()), times=1)
    rate(page, "11111")
    assert stored(lab, link) == ["54321", "11111"]


def test_an_edit_is_stored_or_shown_as_unsaved(lab, owner, new_page):
    link, page, is_cut = create_and_invite(owner), new_page(), False
    # A route that is added just before a request may miss it, so this one is there from the start.
    page.route("**/work", lambda route: route.abort() if is_cut else route.continue_())
    begin(page, link)
    rate(page, "55555")
    rate(page, "44444")

    def edit(digit):
        page.get_by_role("button", name="Back").click()
        expect(page.locator(":checked")).to_have_count(5)
        page.keyboard.type(digit)

    # It is submitted during a network cut, and the page is reloaded.
    edit("1")
    is_cut = True
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Not saved")
    page.goto("about:blank")
    is_cut = False
    page.goto(link)
    expect(page.get_by_text("Response 1 of 2")).to_be_visible()
    assert stored(lab, link) == ["55555", "14444"]

    edit("2")
    page.get_by_role("button", name="To where I was").click()
    expect(page.locator(":checked")).to_have_count(0)
    assert stored(lab, link) == ["55555", "24444"]

    # It is never submitted, so the page says so to the very end.
    edit("3")
    page.reload()
    for title in ["Response 1 of 2", "Response 2 of 2"]:
        expect(page.get_by_text(title)).to_be_visible()
        page.keyboard.type("11111")
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    expect(page.locator("#status")).to_have_text("Not saved yet")
    assert not serious_accessibility_faults(page)
    page.get_by_role("button", name="Show them").click()
    expect(page.locator("[value='3']:checked")).to_be_attached()
    rate(page, "")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert stored(lab, link) == ["55555", "34444", "11111", "11111"]


def test_a_stale_tab_asks_before_it_replaces_newer_answers(lab, owner, new_page):
    link = create_and_invite(owner)
    page = begin(new_page(), link)
    stale = page.context.new_page()
    stale.goto(link)
    expect(stale.locator(".response")).to_be_visible()
    rate(page, "55555")
    rate(page, "44444")

    stale.keyboard.type("11111")
    stale.keyboard.press("Enter")
    expect(stale.get_by_role("alert")).to_contain_text("Response 1 of 2: Fluency 5, Adequacy 5")
    expect(stale.locator("#status")).to_have_text("Not saved")
    expect(page.locator("#unsaved")).to_be_visible()
    assert stored(lab, link) == ["55555", "44444"]
    stale.get_by_role("button", name="Save these instead").click()
    expect(stale.locator("#status")).to_have_text("Saved")
    assert stored(lab, link) == ["11111", "44444"]

    rate(page, "33333")
    stale.get_by_role("button", name="To where I was").click()
    expect(stale.locator(":checked")).to_have_count(0)
    rate(page, "33333")
    stale.keyboard.type("22222")
    stale.keyboard.press("Enter")
    expect(stale.get_by_role("button", name="Save these instead")).to_be_visible()
    stale.get_by_role("button", name="Discard my changes").click()
    expect(stale.locator("[value='3']:checked")).to_have_count(5)
    assert stored(lab, link)[2:] == ["33333", "33333"]


def test_a_refused_save_is_never_shown_as_saved(lab, owner, new_page):
    link = create_and_invite(owner)
    page = begin(new_page(), link)
    owner.get_by_role("button", name="Revoke").click()
    expect(owner.get_by_text("Revoked")).to_be_visible()
    page.keyboard.type("55555")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("This link doesn't work")
    expect(page.locator("#status")).to_have_text("Not saved")
    assert page.locator(":checked").count() == 5


def test_preferences_run_ahead_of_their_saves_and_come_back_if_refused(lab, owner, new_page):
    ask_only(owner, "Preference")
    owner.get_by_label("Examples", exact=True).fill("20")
    owner.get_by_label("Consent text").fill("I take part freely.")
    link, page = create_and_invite(owner), new_page()
    page.route("**/work", lambda route: route.abort(), times=1)
    page.goto(link)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("This page keeps trying")).to_be_visible()
    page.get_by_role("button", name="I agree").click()
    expect(page.locator(".response")).to_have_count(2)
    assert not serious_accessibility_faults(page)

    def prefer_markup():
        page.keyboard.type("a" if page.locator(".response").first.text_content() == MARKUP else "2")
        page.keyboard.press("Enter")

    page.context.set_offline(True)
    prefer_markup()
    expect(page.locator("#progress")).to_contain_text("1 of 20")
    expect(page.locator("#status")).to_have_text("Not saved")
    page.keyboard.type("3")
    assert answers_of(lab, link) == []
    page.context.set_offline(False)
    expect(page.locator("#status")).to_have_text("Not saved yet")
    page.reload()
    expect(page.get_by_label("Equally good")).to_be_checked()
    prefer_markup()
    expect(page.locator("#status")).to_have_text("Saved")
    won = [
        (rows["system"] == [1]) == rows["answers"]["preference"][0]
        for rows in answers_of(lab, link)
    ]
    assert won == [True, True]

    owner.get_by_role("button", name="Revoke").click()
    expect(owner.get_by_text("Revoked")).to_be_visible()
    page.keyboard.type("3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("This link doesn't work")
    expect(page.locator("#progress")).to_contain_text("2 of 20")
    expect(page.get_by_label("Equally good")).to_be_checked()
