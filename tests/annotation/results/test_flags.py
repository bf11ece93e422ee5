import pytest
from django.db import connection
from django.db.models import Q
from django.test.utils import CaptureQueriesContext

from annotation.models import Item, Judgement
from annotation.results.flag_reviews import review_due_flags
from annotation.results.flags import flagged_rater_ids, read_flags
from annotation.results.judgements import judgements_table
from annotation.workers.background import compute
from tests.paying import PAY, ledger
from tests.visitor import Visitor


def work(campaign, answer):
    visitor = Visitor(campaign.rater_path).start()
    while visitor.has_questions:
        item = Item.objects.get(
            Q(content__reply=visitor.reply) | Q(reply__text=visitor.reply), campaign=campaign
        )
        assert item.facts.get("why", "never shown") not in visitor.text
        visitor.answer(**answer(item))
    Judgement.objects.update(seconds=8)
    return campaign.raters.latest("pk")


def careful(item):
    return item.facts.get("answers") or {"sensible": "no" if item.order % 2 else "yes", "specific": "no"}


def contrary(item):
    return {"sensible": "no"} if careful(item)["sensible"] == "yes" else {"sensible": "yes", "specific": "no"}


def test_hidden_checks_lead_to_flags_and_to_nothing_else(launch):
    campaign = launch(contexts=8, items_per_rater=16, checks={"gold": 0.5, "attention": 2}, pay=PAY)
    good, bad = work(campaign, careful), work(campaign, contrary)
    assert flagged_rater_ids(campaign) == {bad.pk}  # with no worker

    review_due_flags()
    compute(campaign.pk, "flags")
    bad.refresh_from_db()
    assert set(bad.flags) == {"missed_gold", "failed_attention"}
    assert (bad.exclusion_reason, ledger()) == ("", [("direct", 270, "owed")] * 2)
    header, rows = judgements_table(campaign)
    marked = {(row[header.index("rater")], row[header.index("flagged")]) for row in rows}
    assert marked == {(good.pseudonym, False), (bad.pseudonym, True)}

    with CaptureQueriesContext(connection) as queries:
        assert flagged_rater_ids(campaign) == {bad.pk}
    assert not [query for query in queries if "annotation_judgement" in query["sql"]]


def test_speed_and_pastes_come_from_the_raters_forms(launch):
    campaign = launch()
    assert read_flags(campaign) == {}
    Visitor(campaign.rater_path).start().answer_all(sensible="no", pasted="1")
    Judgement.objects.update(seconds=0.4)
    (found,) = read_flags(campaign).values()
    assert (set(found), found["pasted_text"]) == ({"speed", "pasted_text"}, "Pasted text 6 times.")


@pytest.mark.parametrize(
    ("keystrokes", "away", "expected"),
    [(44, 0, set()), (8, 0, set()), (1, 0, {"untyped_text"}), (44, 1, {"left_the_page"})],
    ids=["keyboard", "swiping on a phone", "filled in at once", "copied from another window"],
)
def test_typing_and_focus_are_disclosed_summed_up_and_flagged(
    launch, admin_client, keystrokes, away, expected
):
    campaign = launch(task="write", ready=[], contexts=6, consent="Our own words.")
    visitor = Visitor(campaign.rater_path)
    assert "count your keystrokes" in visitor.text
    visitor.start().answer_all(reply="x" * 40, text_length=40, keystrokes=keystrokes, away=away)
    Judgement.objects.update(seconds=8)
    rater = campaign.raters.get()
    assert set(read_flags(campaign).get(rater.pk, ())) == expected
    page = admin_client.get(f"/c/pilot/raters/{rater.pseudonym}/").text
    assert f"240 characters in {6 * keystrokes} keystrokes" in page
    assert f"Left the page</dt><dd>{6 * away} times" in page


def test_scales_free_text_and_pairs_are_read_too(launch):
    questions = [
        {"name": "fluent", "text": "?", "type": "likert"},
        {"name": "why", "text": "?", "type": "text"},
    ]
    for campaign, answers in (
        (launch(name="scale", contexts=10, questions=questions), {"fluent": "3", "why": "Because"}),
        (launch(name="pairs", contexts=20, task="pairwise"), {"better": "left"}),
    ):
        Visitor(campaign.rater_path).start().answer_all(**answers)
        Judgement.objects.update(seconds=8)
        assert [set(found) for found in read_flags(campaign).values()] == [{"straight_lining"}]
