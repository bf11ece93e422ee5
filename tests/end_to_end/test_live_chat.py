import csv
import json
import threading

import psutil
from playwright.sync_api import expect

from tests.botrunner.chat_server import chat_server, completion, echo
from tests.campaigns import write_campaign
from tests.chats import Chatter, chat_keys
from tests.site import wait_for

PATIENTLY = {"timeout": 90_000}


def exported(site, name):
    site.run("export", "pilot", "--out", "out", "--raw")
    with (site.folder / "out" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_chat_in_chromium_outlives_a_reload_a_lost_connection_and_a_killed_worker(site, browser):
    asked, released = threading.Event(), threading.Event()

    def hold_back(request):
        asked.set()
        released.wait(90)
        return echo(request)

    with chat_server() as server:
        keys = chat_keys(bots={"hosted": server.settings}, turns=[6, 28])
        link = site.serve().launch(write_campaign(site.folder, **keys))
        page = browser.new_page(viewport={"width": 360, "height": 640})
        complaints = []
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(link)
        page.get_by_role("button", name="I agree").click()
        page.get_by_role("button", name="Start").click()
        page.wait_for_selector(".scripted")
        box, reply = page.locator("[name=message]"), page.locator("#page .judged p")

        # Enter that confirms a word of an input method sends nothing, and a draft outlives a reload.
        page.keyboard.type("日本")
        box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
        page.reload()
        expect(box).to_have_value("日本")
        page.keyboard.press("Enter")
        expect(reply).to_have_text("You said: 日本")

        page.click("[name=sensible][value=yes]")
        page.keyboard.press("y")

        box.fill("Two")
        page.route(link, lambda route: route.abort())
        page.keyboard.press("Enter")
        expect(page.locator("#saving")).to_contain_text("Not saved yet")
        expect(page.locator(".mine").last).to_have_text("Two")
        page.unroute(link)
        expect(reply).to_have_text("You said: Two", **PATIENTLY)
        page.keyboard.type("yy")

        server.answer = hold_back
        box.fill("Three")
        page.keyboard.press("Enter")
        assert asked.wait(90)
        (worker,) = [
            child for child in psutil.Process(site.server.pid).children() if "worker" in child.cmdline()
        ]
        worker.kill()
        released.set()
        page.reload()
        expect(page.locator(".typing")).to_be_visible()
        expect(reply).to_have_text("You said: Three", **PATIENTLY)
        page.keyboard.type("yy")

        expect(page.locator(".counter")).to_contain_text("Turn 6")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.click("[name=finish]")
        expect(page.locator("#completion-code")).to_be_visible()

    assert complaints == []
    ((signals,),) = site.query("SELECT CAST(signals AS TEXT) FROM annotation_assignment")
    assert (json.loads(signals)["text_length"], json.loads(signals)["keystrokes"]) == (len("日本TwoThree"), 2)
    said = [text for message in ("日本", "Two", "Three") for text in (message, f"You said: {message}")]
    assert [turn["text"] for turn in exported(site, "turns")] == ["Hi!", *said]
    assert [row["answer"] for row in exported(site, "judgements")] == ["yes"] * 6


def test_a_hosted_bot_is_retried_and_one_that_keeps_failing_ends_in_a_paid_exit(site):
    soon = {"retry-after-ms": "10"}
    faults = [(429, {}, soon), completion(""), (500, {}, soon)]

    with chat_server() as server:
        pay = {"currency": "GBP", "hourly": 9}
        keys = chat_keys(bots={"hosted": server.settings}, pay=pay, recruit={"completion_code": "PAID"})
        link = site.serve().launch(write_campaign(site.folder, **keys))
        rater = Chatter(link).start()

        server.answer = lambda request: faults.pop() if faults else echo(request)
        rater.say("One")
        assert wait_for(lambda: rater.open().reply) == "You said: One"

        server.answer = lambda request: (500, {"error": "On fire"}, soon)
        rater.answer().say("Two")
        assert wait_for(lambda: rater.open().code) == "PAID"
        assert "fire" not in rater.html
        assert site.query("SELECT outcome FROM annotation_rater") == [("bot_failed",)]
        # Two minutes of instructions and a whole chat of seven, at £9 an hour.
        assert site.query("SELECT amount FROM annotation_payment") == [(135,)]

        newcomer = Chatter(link)
        assert "not running" in newcomer.text
        server.answer = echo
        wait_for(lambda: "Before you start" in newcomer.open().text)

    (chat,) = exported(site, "conversations")
    assert (chat["ending"], chat["turns"], chat["scored"]) == ("bot_failed", "3", "yes")
    assert "On fire" in chat["error"]
