"""The rater's path in the machine's own Firefox, which Playwright cannot drive."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.campaigns import write_campaign
from tests.chats import chat_keys
from tests.site import Site, free_port

PROGRAM = shutil.which("firefox") or shutil.which("firefox-esr")
# The site has a numeric address, so Firefox need look up no name, and then it reaches nothing else.
QUIET = {"network.dns.disabled": True, "network.trr.mode": 5}

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs Firefox on the PATH")


class Firefox(Marionette):
    def until(self, condition):
        passing = (NoSuchElementException, StaleElementException)
        return Wait(self, timeout=60, interval=0.03, ignored_exceptions=passing).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def see(self, text):
        self.until(lambda: text in self.find("main").text)

    def type(self, text):
        self.actions.sequence("key", "keyboard").send_keys(text.replace("\n", Keys.ENTER)).perform()

    def start(self, link):
        self.navigate(link)
        self.find("[value=consent] ~ button").click()
        self.find("[value=start] ~ button").click()
        self.find(".scripted .progress")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("firefox"))
    firefox = Firefox(
        bin=PROGRAM,
        app="fxdesktop",
        port=free_port(),
        headless=True,
        prefs=QUIET,
        workspace=folder,
        gecko_log=folder,
    )
    firefox.start_session()
    yield firefox
    firefox.quit(in_app=False)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    yield site.serve()
    site.server.kill()
    site.stop()


def answers(site, campaign):
    query = f"""
        SELECT answer FROM annotation_judgement judgement
        JOIN annotation_assignment assignment ON assignment.id = judgement.assignment_id
        JOIN annotation_rater rater ON rater.id = rater_id
        WHERE campaign_id = (SELECT id FROM annotation_campaign WHERE name = '{campaign}')
        ORDER BY number, judgement.id
    """
    return [answer for (answer,) in site.query(query)]


def test_keys_a_correction_and_a_double_click_lead_to_the_code(site, firefox):
    firefox.start(site.launch(write_campaign(site.folder, name="static", items_per_rater=3)))
    firefox.type("yy")
    firefox.see("Reply 2")
    firefox.type("uyn\n")
    firefox.see("Saved your last answer: yes, no")

    no = firefox.find("[name=sensible][value=no]")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.click(no).pause(100).click().perform()
    firefox.see("Reply 3")
    firefox.type("yy")
    firefox.see("Your completion code")
    assert answers(site, "static") == ["yes", "no", "no", "no", "yes", "yes"]


def test_a_chat_keeps_what_is_typed_early_and_a_withdrawal_clears_it(site, firefox):
    slider = {"name": "fun", "text": "How much fun was it?", "type": "slider"}
    keys = chat_keys(name="chat", turns=[2, 4], chat_questions=[slider])
    firefox.start(site.launch(write_campaign(site.folder, **keys)))
    firefox.type("Hello\n")
    firefox.find("#page .judged")
    firefox.type("no I meant")
    firefox.refresh()
    firefox.type("yn")
    assert firefox.find("[name=message]").get_property("value") == "no I meant"

    firefox.find("[name=finish]").click()
    firefox.find("[type=range]").click()
    firefox.type(f"{Keys.END}\n")
    firefox.see("Your completion code")
    assert answers(site, "chat") == ["yes", "no", "100"]

    firefox.find("#withdraw").click()
    firefox.find("[value=withdraw] ~ div button").click()
    firefox.find(".scripted [data-erased]")
    assert "meant" not in firefox.execute_script("return JSON.stringify({...sessionStorage})", sandbox=None)
