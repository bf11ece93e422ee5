import csv
import re

from playwright.sync_api import expect

from tests.campaigns import write_campaign


def test_chromium_takes_a_rater_from_the_link_to_the_code(site, browser, tmp_path):
    path = write_campaign(tmp_path, contexts=2, ready=["alpha"], bots={"plain": {"backend": "generic"}})
    link = site.serve().launch(path)
    page = browser.new_page(viewport={"width": 360, "height": 640})
    sizes, complaints = [], []
    page.on("response", lambda response: sizes.append(int(response.headers.get("content-length", 0))))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))

    page.goto(link, wait_until="networkidle")
    assert 0 < sum(sizes) < 150_000
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Start").click()
    page.wait_for_selector("form[data-instant]")

    expect(page.locator("[data-name=specific]")).to_be_hidden()
    page.check("[name=sensible][value=yes]")
    page.click("[name=specific][value=no]")
    expect(page.locator("h1")).to_contain_text("Reply 2")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.keyboard.press("n")
    expect(page.locator("h1")).to_contain_text("Reply 3")
    page.keyboard.press("u")
    expect(page.locator("h1")).to_contain_text("Change your last answer")
    page.wait_for_selector(".scripted")
    page.keyboard.type("yy")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_contain_text("Reply 3")

    # The answer outlives a lost connection, a proxy's time-out, a new CSRF token and a reload.
    page.route(link, lambda route: route.abort() if route.request.method == "POST" else route.continue_())
    page.keyboard.type("yy")
    expect(page.get_by_role("status")).to_contain_text("Not saved yet")
    with page.expect_response(lambda response: response.status == 408):
        page.route(link, lambda route: route.fulfill(status=408), times=1)
    page.get_by_text("Stop early").click()
    page.get_by_role("button", name="Stop now").click()
    page.context.clear_cookies(name="csrftoken")
    page.reload()
    page.unroute(link)
    expect(page.locator("h1")).to_contain_text("Reply 4", timeout=15_000)

    page.keyboard.press("n")
    expect(page.locator("#completion-code")).to_have_text(re.compile(r"^[A-Z2-9]{8}$"))
    assert complaints == []
    site.run("export", "pilot", "--out", "out", "--raw")
    with (tmp_path / "out" / "judgements.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["judgement"], row["question"]))
    assert [row["answer"][0] for row in rows] == list("yn" + "yy" + "yy" + "nn")
