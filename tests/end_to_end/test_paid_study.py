import re

import pytest
from playwright.sync_api import expect

from tests.campaigns import write_campaign
from tests.paying import PAY
from tests.prolific import TOKEN, StandIn
from tests.site import Site, wait_for
from tests.visitor import Visitor


@pytest.fixture
def prolific():
    stand_in = StandIn()
    yield stand_in
    stand_in.close()


@pytest.fixture
def site(tmp_path, prolific):
    site = Site(tmp_path, EVALSITE_PROLIFIC_URL=prolific.url, PROLIFIC_API_TOKEN=TOKEN)
    yield site
    site.stop()


def test_a_researcher_publishes_pays_and_settles_a_lost_reply(site, prolific, browser):
    site.launch(write_campaign(site.folder, contexts=1, recruit={"platform": "prolific"}, pay=PAY))
    password = site.run("researcher", "ann", "--superuser").stdout.split()[-1]
    page = browser.new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{site.serve().url}/c/pilot/recruiting/")
    page.fill("[name=username]", "ann")
    page.fill("[name=password]", password)
    page.keyboard.press("Enter")
    for button in ("Allow the token", "Make a draft", "Review and publish", "Publish for £4.30"):
        page.get_by_text(button, exact=True).click()
    expect(page.locator("#study-status")).to_have_text(re.compile("Publishing|Active"))

    finisher, leaver = prolific.enrol(), prolific.enrol()
    prolific.enter_code(finisher, Visitor(finisher["link"]).start().answer().answer().code)
    prolific.enter_code(leaver, Visitor(leaver["link"]).start().answer().press("leave").code)
    prolific.give_up(leaver)
    site.run("prolific", "pilot", "--token")  # brings the next poll forward
    wait_for(lambda: site.query("SELECT 1 FROM annotation_rater WHERE submission_state = 'given_up'"))
    prolific.faults["/pay/"] = ["lost"]
    page.goto(f"{site.url}/c/pilot/pay/")
    page.get_by_text("Preview paying all").click()
    page.get_by_role("button", name="Pay £1.51").click()

    expect(page.get_by_role("status")).to_contain_text("Confirmed.")
    wait_for(lambda: page.reload() and page.locator("#unknown").count())
    page.locator("#unknown").get_by_role("checkbox").check()
    page.get_by_text("Prolific shows these as paid").click()
    expect(page.locator(".figures dd").first).to_have_text("£1.51")
    assert prolific.paid == {finisher["participant"]: 60, leaver["participant"]: 45}
    assert TOKEN not in site.log + page.content()
