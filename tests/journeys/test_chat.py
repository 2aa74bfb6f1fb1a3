"""From an endpoint and a checkpoint to a chat with both, while a long job holds the model queue."""

import shutil
import subprocess
import threading

import psutil
from playwright.sync_api import expect

from tests.generators.samples import save_checkpoint
from tests.support.served import KEY, last_message, numbered_dialogues, repeat
from tests.support.site import EVALSITE, Site, migrated, serious_accessibility_faults, wait_for


def add_project(page, site, dataset):
    page.goto(site.first_link)
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name").fill("Lab")
    page.locator("main button.primary").click()
    home = f"{site.address}/projects/1/"
    page.goto(f"{home}datasets/new/")
    upload(page, dataset)
    wait_for(lambda: site.query("SELECT 1 FROM projects_dataset WHERE ready"))
    return home


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Uploaded", exact=True)).to_be_visible()
    submit(page)


def submit(page):
    with page.expect_navigation():
        page.locator("main button.primary").click()


def say(page, message):
    page.get_by_label("Your message").fill(message)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_chatting_beside_a_long_job(site, new_page, chat_server, tmp_path):
    released = threading.Event()

    def stalls_the_run(request):
        if last_message(request).startswith("question"):
            released.wait(300)
        return repeat(request)

    chat_server.answer = stalls_the_run
    (tmp_path / "questions.jsonl").write_text(numbered_dialogues(3))
    save_checkpoint(tmp_path / "tiny")
    page = new_page()
    home = add_project(page, site, tmp_path / "questions.jsonl")

    page.goto(f"{home}variants/new/served/")
    page.get_by_role("link", name="Add an endpoint").click()
    for label, value in {"Name": "Lab", "Address": chat_server.address, "Model": "big"}.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Key", exact=True).fill(KEY)
    assert serious_accessibility_faults(page) == []
    submit(page)
    page.goto(f"{home}variants/new/served/")
    submit(page)
    wait_for(lambda: len(chat_server.requests) == 3)

    page.goto(f"{home}variants/new/checkpoint/")
    page.get_by_label("Run it on").select_option("")
    upload(page, shutil.make_archive(tmp_path / "tiny", "zip", tmp_path / "tiny"))
    wait_for(lambda: site.query("SELECT 1 FROM jobs_job WHERE kind='checkpoint' AND state='done'"))
    launcher = psutil.Process(site.process.pid)
    assert not site.query("SELECT 1 FROM jobs_job WHERE kind='reply'")

    page.goto(f"{home}splits/1/examples/1/")
    page.get_by_role("link", name="Chat from here").click()
    submit(page)
    expect(page.get_by_label("Your message")).to_have_value("question 1")
    page.get_by_label("Your acts").fill("inform(seats=2)")
    expect(page.get_by_role("img", name="seats is 2")).to_be_visible()
    page.get_by_label("Knowledge").fill("Rialto | area | north")
    say(page, "Two seats <i>tonight</i>?")
    expect(page.locator(".reply.done")).to_have_count(2)
    expect(page.get_by_role("status")).to_contain_text("You said: Two seats <i>tonight</i>?")
    assert "Rialto | area | north" in chat_server.requests[-1]["messages"][0]["content"]

    page.get_by_label("Your acts").fill("deny(seats=2); inform(time=7:30)")
    say(page, "No, at 7:30.")
    expect(page.locator(".reply.done")).to_have_count(4)
    expect(page.locator("#graph del")).to_contain_text("seats: 2")
    assert serious_accessibility_faults(page) == []

    long_job = "SELECT state FROM jobs_job WHERE kind='generate' AND queue='served'"
    assert site.query(long_job) == [("running",)]
    assert not any("torch" in part.path for part in launcher.memory_maps())
    released.set()
    wait_for(lambda: site.query(long_job) == [("done",)])


def test_a_missing_worker_is_named_and_one_more_worker_answers(new_page, tmp_path):
    towns = tmp_path / "towns.jsonl"
    subprocess.run([*EVALSITE, "towns", "--dialogues", "2", "--out", towns], check=True)
    with Site(migrated(tmp_path / "site"), "--queue", "cpu") as site:
        page = new_page()
        home = add_project(page, site, towns)
        page.goto(f"{home}variants/new/baselines/")
        for box in page.get_by_role("checkbox").all():
            box.set_checked(box.get_attribute("value") == "guide")
        submit(page)
        page.goto(f"{home}chat/?split=1")
        page.get_by_label("First variant").select_option(label="guide")
        page.get_by_label("Second variant").select_option("")
        submit(page)
        submit(page)
        expect(page.get_by_text("No worker is answering chats")).to_be_visible()

        command = [*EVALSITE, "worker", "--queue", "gpu", "--data", site.folder]
        with subprocess.Popen(command, env=site.environment, stderr=subprocess.PIPE) as worker:
            try:
                assert b"Serving" in worker.stderr.readline()
                page.get_by_label("Your message").fill("And then")
                expect(page.locator(".reply.done")).to_contain_text("It is")
                expect(page.get_by_label("Your message")).to_have_value("And then")
                expect(page.get_by_role("region", name="Beliefs, turn by turn")).to_be_visible()
                assert serious_accessibility_faults(page) == []
            finally:
                worker.terminate()
