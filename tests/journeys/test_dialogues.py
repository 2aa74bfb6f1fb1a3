"""Three simulated workers write and judge dialogues, a model learns them, and is rated live."""

from playwright.sync_api import expect

from tests.support.site import serious_accessibility_faults
from tests.support.visitors import SMALL_TRAINING, Researcher

TOPICS = """# Ajax
Ajax | coach | Ten Hag
Ajax | ground | The Arena
# Benfica
Benfica | coach | Lage
Benfica | ground | Da Luz"""


def step_of(page):
    return page.locator("#screen").get_attribute("data-step")


def act(page, action):
    """Does it, and waits for the next screen."""
    key = page.locator("#screen").get_attribute("data-key")
    action()
    expect(page.locator("#screen")).not_to_have_attribute("data-key", key)


def do_a_task(page, verdicts):
    act(page, page.locator("button[value=next]").click)
    if step_of(page) == "rate":
        page.get_by_label(next(verdicts), exact=True).check()
        return act(page, page.get_by_role("button", name="Save the answers").click)
    text = "Who trains them?"
    if page.get_by_label("Search the facts").count():
        page.get_by_label("Search the facts").fill("COACH")
        fact = page.locator(".facts label:visible")
        text = f"It is {fact.inner_text().split(' · ')[-1]}."
        fact.click()
    page.get_by_label("Your message").fill(text)
    act(page, lambda: page.keyboard.press("Enter"))


def add_people(page, names):
    page.get_by_label("Names").fill("\n".join(names))
    page.get_by_role("button", name="Add people").click()
    return [page.get_by_label(f"Link of {name}").input_value() for name in names]


def talk_as_a_pair(user, wizard):
    """The wizard searches while waiting, and reloads after the site's answer to a reply is lost."""
    for page in (user, wizard):
        act(page, page.get_by_role("button", name="Start").click)
    wizard.get_by_role("button", name="Leave").dispatch_event("click", {"detail": 2})
    search = wizard.get_by_label("Search the facts")
    search.fill("coach")
    user.get_by_label("Your message").fill("Who trains them?")
    act(wizard, user.get_by_role("button", name="Send").click)
    expect(search).to_be_focused()
    wizard.locator(".facts label:visible").click()

    def lose_the_answer(route):
        if "do=send" in (route.request.post_data or ""):
            route.fetch()
            route.abort()
        else:
            route.continue_()

    wizard.route(wizard.url, lose_the_answer)
    wizard.get_by_label("Your message").fill("Ten Hag does.")
    wizard.get_by_role("button", name="Send").click()
    expect(wizard.get_by_text("The site is not answering")).to_be_visible()
    wizard.reload()
    wizard.unroute_all(behavior="ignoreErrors")
    expect(wizard.locator(".turn")).to_have_count(2)
    assert wizard.get_by_label("Your message").input_value() == ""
    assert not wizard.locator(":checked").count() and "The Arena" not in user.content()


def test_from_collecting_dialogues_to_rating_their_model_live(site, new_page):
    researcher, page = Researcher(site).new_project(), new_page()
    page.goto(site.new_link())
    page.goto(f"{site.address}{researcher.project}studies/")
    page.get_by_role("link", name="Studies of dialogues").click()
    page.get_by_role("link", name="Wizard-of-Oz relay").click()
    form = {"Name": "Clubs", "Topics": TOPICS, "Dialogues for each topic": "2", "Turns": "1"}
    for label, value in form.items():
        page.locator(".card").first.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Create the study").click()

    workers = [new_page(viewport={"width": 390, "height": 800}) for _ in range(3)]
    for worker, link in zip(workers, add_people(page, ["Ann", "Bo", "Cy"]), strict=True):
        worker.goto(link)
    verdicts, busy = iter(["No", "Yes", "Yes", "Yes"]), True
    while busy:
        busy = False
        for worker in workers:
            worker.reload()
            if step_of(worker) == "next":
                do_a_task(worker, verdicts)
                busy = True

    page.reload()
    page.get_by_role("button", name="Make a dataset of the 3 kept").click()
    expect(page.get_by_text("Distinct words")).to_be_visible()
    assert serious_accessibility_faults(page) == []
    researcher.post(
        "variants/new/train/",
        **SMALL_TRAINING | {"architectures": "kg-copy"},
        dataset=1,
        run_on_test="on",
    )
    site.finish_jobs()

    page.goto(f"{site.address}{researcher.project}studies/dialogues/new/live/")
    page.get_by_label("kg-copy").check()
    form = {"Name": "Talks", "Topics": TOPICS, "Turns": "1", "Consent text": "I take part."}
    for label, value in form.items():
        page.locator(".card").first.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Create the study").click()
    rater = workers[0]
    rater.goto(*add_people(page, ["Di"]))
    act(rater, rater.get_by_role("button", name="I agree").dblclick)
    act(rater, rater.get_by_role("button", name="Start").click)
    rater.get_by_label("Your message").fill("Who trains <b>them</b>?")
    rater.reload()
    rater.context.set_offline(True)
    rater.get_by_role("button", name="Send").dblclick()
    expect(rater.get_by_text("The site is not answering")).to_be_visible()
    rater.context.set_offline(False)
    rater.get_by_label("Yes", exact=True).check()
    rater.get_by_label("4: Good").check()
    expect(rater.locator(".turn")).to_have_count(2)
    expect(rater.locator(".turn.user")).to_contain_text("Who trains <b>them</b>?")
    assert "kg-copy" not in rater.content() and serious_accessibility_faults(rater) == []
    act(rater, rater.get_by_role("button", name="Save the answers").click)

    page.goto(f"{site.address}{researcher.project}")
    expect(page.get_by_text("Talks, live").first).to_be_visible()
    expect(page.get_by_role("row", name="kg-copy")).to_contain_text("4.00")

    form = {"name": "Pairs", "topics": TOPICS, "dialogues": 1, "turns": 2, "raters": 0}
    page.goto(site.address + researcher.post("studies/dialogues/new/pairs/", **form))
    for worker, link in zip(workers, add_people(page, ["Ed", "Flo"]), strict=False):
        worker.goto(link)
    talk_as_a_pair(*workers[:2])
