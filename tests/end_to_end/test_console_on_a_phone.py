"""At 360 px, a long name leaves in view what a researcher came to see."""

from tests.campaigns import write_campaign
from tests.paying import PAY
from tests.visitor import Visitor

WIDTH = 360
BOTS = ("Meta-Llama-3.1-70B-Instruct_sample_and_rank_temperature_0.88", "Meena (base) with a filter")


def right_edge(page, selector):
    box = page.locator(selector).first.bounding_box(timeout=10_000)
    return box["x"] + box["width"]


def test_scores_progress_and_flags_stay_in_view(site, browser):
    password = site.run("researcher", "ada", "--superuser").stdout.split()[-1]
    link = site.serve().launch(write_campaign(site.folder, ready=BOTS, raters_per_item=2, pay=PAY))
    for specific in ("yes", "no"):
        Visitor(link).start().answer_all(sensible="yes", specific=specific, pasted=1)
    page = browser.new_page(viewport={"width": WIDTH, "height": 700})
    page.goto(f"{site.url}/c/pilot/")
    page.fill("[name=username]", "ada")
    page.fill("[name=password]", password)
    page.get_by_role("button", name="Sign in").click()

    assert right_edge(page, "tbody .number") <= WIDTH
    page.goto(f"{site.url}/c/pilot/results/")
    score = page.locator("#leaderboard th", has_text="SSA").first.evaluate(
        "cell => cell.cellIndex", timeout=60_000
    )
    assert right_edge(page, f"#leaderboard td:nth-child({score + 1})") <= WIDTH
    page.goto(f"{site.url}/c/pilot/pay/")
    page.get_by_role("link", name="Preview paying all").click()
    assert right_edge(page, ".sums .warn") <= WIDTH
