import csv

import yaml
from playwright.sync_api import expect

from annotation.spec.campaign_file import FIXTURES
from botrunner.rationales.files import write_rationales
from tests.rationales import rationale


def test_a_rater_passes_the_screener_rates_by_keyboard_and_is_exported(site, browser, tmp_path):
    write_rationales(tmp_path / "t5.csv", [rationale(1), rationale(2, correct=False)])
    (path := tmp_path / "why.yaml").write_text(
        "{name: why, task: rationale, source: t5.csv, simulated: true}"
    )
    screener = yaml.safe_load((FIXTURES / "rationale_examples.yaml").read_text("utf-8"))["qualification"]
    meanings = {dialogue["answer"]: dialogue["meaning"] for dialogue in screener}
    page = browser.new_page(viewport={"width": 360, "height": 640})

    page.goto(site.serve("--no-worker").launch(path))
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Start").click()
    for number in (1, 2, 3):
        expect(page.locator("#page h1")).to_contain_text(f"Test {number}")
        page.wait_for_selector("form[data-instant]")
        right = f'[name=meaning][value="{meanings[page.inner_text("#page .bot p")]}"]'
        page.keyboard.press(page.get_attribute(right, "data-key"))
    for number in (1, 2):
        expect(page.locator("#page h1")).to_contain_text(f"Explanation {number}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.keyboard.press("4")
    expect(page.locator("#completion-code")).to_be_visible()

    site.run("export", "why", "--out", "out")

    def read(name):
        return list(csv.DictReader((tmp_path / "out" / name).read_text("utf-8-sig").splitlines()))

    assert sorted((row["correct"], row["answer"]) for row in read("judgements.csv")) == [
        ("no", "4"),
        ("yes", "4"),
    ]
    assert [float(row["mean"]) for row in read("rationale_cells.csv")] == [4, 4]
    assert {"faithfulness", "plausibility"} <= {row["metric"] for row in read("scores.csv")}
