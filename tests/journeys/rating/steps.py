"""What people do on these pages, and what the site then holds."""

import json

from playwright.sync_api import expect

MARKUP = "meet at <unk> today <img src=x onerror=alert(1)>"
SCRIPTS = "👩‍👩‍👧 Café שלום עולם booked."


def create_and_invite(owner):
    owner.get_by_role("button", name="Create the study").click()
    owner.get_by_role("link", name="Invite annotators").click()
    owner.get_by_label("Names").fill("Ann")
    owner.get_by_role("button", name="Add annotators").click()
    return owner.get_by_label("Link of Ann").input_value()


def begin(page, link):
    page.goto(link)
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".response").first).to_be_focused()
    return page


def rate(page, digits):
    page.keyboard.type(digits)
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Saved")


def rate_everything(page, link, digit="4"):
    begin(page, link)
    while page.locator("#desk").is_visible():
        rate(page, digit * page.locator(".question").count())


def stored(lab, link):
    """Each rated response's digits and comment, in the order in which they were shown."""
    batches = lab.query(
        "SELECT rows, plan FROM annotation_judgementbatch"
        " JOIN annotation_task AS task ON task.id = task_id"
        " JOIN annotation_annotator AS who ON who.id = annotator_id WHERE token = ?"
        " ORDER BY task.number",
        link.split("/")[-2],
    )
    found = []
    for rows, plan in (map(json.loads, batch) for batch in batches):
        for response in (one for one in plan["order"] if one in rows["response"]):
            row = rows["response"].index(response)
            digits = [
                str(given[row]) for given in rows["answers"].values() if given[row] is not None
            ]
            found.append("".join(digits) + (rows["comment"][row] if rows.get("comment") else ""))
    return found


def ask_only(owner, *titles):
    for box in owner.locator("[name=built_in]").all():
        box.uncheck()
    for title in titles:
        owner.get_by_label(f"{title}:").check()


def answers_of(lab, link):
    rows = lab.query(
        'SELECT batch."rows" FROM annotation_judgementbatch AS batch'
        " JOIN annotation_task AS task ON task.id = task_id"
        " JOIN annotation_annotator AS who ON who.id = annotator_id WHERE token = ?"
        " ORDER BY task.number",
        link.split("/")[-2],
    )
    return [json.loads(text) for (text,) in rows]
