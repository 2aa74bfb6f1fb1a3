"""Each type of question, by keyboard and on a phone."""

from playwright.sync_api import expect

from tests.journeys.rating.steps import (
    MARKUP,
    SCRIPTS,
    answers_of,
    ask_only,
    begin,
    create_and_invite,
    rate,
    stored,
)
from tests.support.site import serious_accessibility_faults


def test_five_digits_and_enter_rate_a_response_blind(lab, owner, new_page):
    expect(owner.get_by_label("Estimate")).to_contain_text("on 2 examples")
    assert not serious_accessibility_faults(owner)
    with owner.context.expect_page() as opened:
        owner.get_by_role("button", name="Preview").click()
    opened.value.get_by_role("button", name="Start").click()
    expect(opened.value.locator(".question")).to_have_count(5)
    link = create_and_invite(owner)

    page, received = new_page(), []
    page.on("response", lambda response: received.append(response))
    begin(page, link)
    assert page.locator(":checked").count() == 0
    assert not serious_accessibility_faults(page)
    overflow = "(box) => box.scrollHeight - box.clientHeight"
    assert (
        page.locator("html").evaluate(overflow) == page.locator("#sheets").evaluate(overflow) == 0
    )

    page.keyboard.type("5493")  # 9 is off the scale
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Still to answer: Intent relevance.")
    expect(page.locator(".missing input").first).to_be_focused()
    expect(page.locator(".reference")).to_contain_text("appears after")
    page.keyboard.type("2")
    expect(page.locator(".reference")).not_to_contain_text("appears after")
    texts = [page.locator(".response").text_content()]
    page.keyboard.type("1")
    page.evaluate("form.requestSubmit(); form.requestSubmit()")  # as a double click would
    expect(page.get_by_text("Response 2 of 2")).to_be_visible()
    texts.append(page.locator(".response").text_content())
    assert MARKUP in texts
    assert page.locator(":checked").count() == 0
    expect(page.locator("#status")).to_have_text("Saved")
    assert stored(lab, link) == ["54321"]

    page.get_by_role("button", name="Back").click()
    expect(page.locator(":checked")).to_have_count(5)
    page.keyboard.type("1")
    page.get_by_role("button", name="Comment").click()
    page.keyboard.type(" 2nd thoughts")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Response 2 of 2")).to_be_visible()
    rate(page, "33333")
    expect(page.locator("#progress")).to_contain_text("1 of 2")
    page.get_by_role("button", name="Skip", exact=True).click()
    page.keyboard.type("I can't tell")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert stored(lab, link) == ["143212nd thoughts", "33333"]
    sent = [r.url + r.text() for r in received if "/static/" not in r.url]
    assert len(sent) > 5 and not [one for one in sent if "hidden-" in one or "hidden study" in one]

    owner.reload()
    expect(owner.get_by_text("I can't tell")).to_be_visible()
    assert not serious_accessibility_faults(owner)
    owner.get_by_role("link", name="Results").click()
    expect(owner.get_by_role("region", name="Leaderboard")).to_contain_text("3.00")
    assert not serious_accessibility_faults(owner)


def test_a_crowd_worker_on_a_phone_passes_the_tutorial_and_gets_the_code(lab, owner, new_page):
    owner.get_by_label("Begin with a tutorial").check()
    create_and_invite(owner)
    owner.get_by_label("Examples per worker").fill("1")
    owner.get_by_label("Completion code").fill("C0DE42")
    owner.get_by_role("button", name="Make a crowd link").click()
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    page = new_page(color_scheme="dark", **phone)
    page.goto(owner.get_by_label("Crowd link").input_value() + "?PROLIFIC_PID=5f3a")
    page.get_by_role("button", name="Continue").tap()
    page.get_by_role("button", name="Start").tap()

    def answer(value, title):
        expect(page.get_by_text(title)).to_be_visible()
        for question in page.locator(".question").all():
            question.locator(f"[value='{value}']").tap()
        page.locator("#submit").tap()

    answer(1, "Practice 1 of 2")
    expect(page.get_by_text("Expected: 3 to 5.").first).to_be_visible()
    assert not serious_accessibility_faults(page)
    for value, title in [(5, "Practice 1 of 2"), (1, "Practice 2 of 2")]:
        answer(value, title)
        page.get_by_role("button", name="Next", exact=True).tap()
    answer(4, "Response 1 of 2")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    answer(2, "Response 2 of 2")
    expect(page.get_by_text("C0DE42")).to_be_visible()
    assert stored(lab, page.url) == ["44444", "22222"]


def test_side_by_side_with_own_scales_and_a_hidden_reference(lab, owner, new_page):
    for title in ["Adequacy", "Slot consistency", "Intent relevance", "Fluency"]:
        owner.get_by_label(f"{title}:").uncheck()
    for number, (title, scale) in enumerate([("Safe", "yes_no"), ("Overall", "percent")]):
        own = owner.locator(".own").nth(number)
        own.locator("summary").click()
        own.get_by_label("Title").fill(title)
        own.get_by_label("Question").fill("Well?")
        own.get_by_label("Scale").select_option(scale)
    owner.get_by_label("side by side").check()
    owner.get_by_label("as a hidden system").check()
    link = create_and_invite(owner)

    page = begin(new_page(), link)
    expect(page.locator(".response")).to_have_count(3)
    assert page.locator(".reference").count() == 0
    assert not serious_accessibility_faults(page)
    for keys in ["y80", "n0", "1100"]:
        page.keyboard.type(keys)
        page.keyboard.press("Enter")
    expect(page.locator(".reference")).to_have_count(2)
    rate(page, "55")
    assert [answers.removesuffix("5") for answers in stored(lab, link)] == ["180", "00", "1100"]


def test_a_ranking_by_keyboard(lab, owner, new_page):
    ask_only(owner, "Ranking")
    owner.get_by_label("as a hidden system").check()
    page = begin(new_page(), link := create_and_invite(owner))
    assert not serious_accessibility_faults(page)
    page.keyboard.type("31")
    page.reload()
    expect(page.locator(":checked")).to_have_count(2)
    rate(page, "3")
    assert answers_of(lab, link)[0]["ranks"]["0"]["values"] == {"ranking": [3, 1, 3]}


def test_errors_and_labels_by_keyboard_and_on_a_phone(lab, owner, new_page):
    ask_only(owner, "Errors")
    for number, (title, scale) in enumerate([("Faults", "labels"), ("Tone", "label")]):
        own = owner.locator(".own").nth(number)
        own.locator("summary").click()
        own.get_by_label("Title").fill(title)
        own.get_by_label("Question").fill("Which?")
        own.get_by_label("Scale").select_option(scale)
        own.get_by_label("labels or categories").fill("vague\nrude (bad)")
    link = create_and_invite(owner)
    page = begin(new_page(), link)
    for _ in range(2):
        if page.locator(".response").text_content() == SCRIPTS:
            for key in ["ArrowRight"] * 2 + ["Shift+ArrowRight", "3", "s", "m"]:
                page.keyboard.press(key)
            page.reload()
            expect(page.locator(".marks li")).to_have_count(2)
            assert not serious_accessibility_faults(page)
        else:
            page.keyboard.type("0")
            page.keyboard.press("Enter")
        page.keyboard.type("21")
        page.keyboard.press("Enter")
        rate(page, "2")

    phone = new_page(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    phone.goto(link)
    for _ in range(2):
        expect(phone.locator(".marks")).to_be_attached()
        if phone.locator(".response").text_content() == SCRIPTS:
            for word in ("שלום", "עולם"):
                phone.locator(".marking").get_by_text(word).tap()
            phone.get_by_role("button", name="language").tap()
            expect(phone.locator(".marking .is-minor").first).to_be_visible()
        else:
            phone.get_by_role("button", name="No errors").tap()
        phone.get_by_label("None of these").tap()
        phone.locator(".label").get_by_label("vague").tap()
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
        phone.locator("#submit").tap()
        expect(phone.locator("#status")).to_have_text("Saved")

    first, second = (rows["answers"] for rows in answers_of(lab, link))
    marks = [
        tuple(span.values()) for rows in (first, second) for span in max(rows["errors"], key=len)
    ]
    assert marks == [
        ("wrong value", "major", 6, 15, "Café שלום"),
        ("missing", "minor"),
        ("language", "minor", 11, 20, "שלום עולם"),
    ]
    assert (first["faults"], first["tone"]) == ([["vague", "rude"]] * 2, ["rude"] * 2)
    assert (second["faults"], second["tone"]) == ([[], []], ["vague"] * 2)
