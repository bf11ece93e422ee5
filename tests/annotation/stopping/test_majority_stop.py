from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.campaigns import launching, lifecycle
from annotation.campaigns.exclusion import exclude, reinstate
from annotation.models import Assignment
from annotation.results.figures import campaign_results
from annotation.results.judgements import judgements_frame
from annotation.spec.campaign_file import read_campaign
from annotation.stopping.progress import read_stopping
from annotation.stopping.rules import STOPPING_RULES, StoppingRule
from annotation.work.leases import expire_leases
from tests.campaigns import launch_file, write_campaign, write_table
from tests.stopping import NO, VAGUE, YES, Hand, rate_to_the_end, results_and_analysis, scores_of


@pytest.fixture
def one_item(launch):
    """A campaign whose one open item can stop early: the first context, which is rated in full, is done."""
    campaign = launch(contexts=2, ready=["alpha"], stop="majority", items_per_rater=1)
    for _ in range(5):
        Hand(campaign).answer(YES)
    return campaign


def places(campaign):
    return campaign.items.filter(kind="work", order=1).values_list("taken", "allowed").get()


def test_only_votes_that_must_matter_are_on_lease(one_item):
    first, second, third, fourth, fifth = (Hand(one_item) for _ in range(5))
    assert [hand.page for hand in (third, fourth, fifth)] == ["task", "held", "held"]

    first.answer(YES), second.answer(VAGUE)
    assert (fourth.reload().page, fifth.reload().page) == ("task", "held")
    third.answer(YES), fourth.answer(YES)
    assert fifth.reload().page == "finished"
    assert places(one_item) == (4, 4)


def test_a_correction_reopens_an_item_that_it_leaves_undecided(one_item):
    hands = [Hand(one_item).answer(YES) for _ in range(3)]
    assert Hand(one_item).page == "finished"
    hands[0].correct(NO)
    assert places(one_item) == (3, 4)
    hands[0].correct(YES)
    assert places(one_item) == (3, 3)


def test_an_exclusion_reopens_an_item_but_keeps_it_in_the_scores(one_item, tmp_path):
    hands = [Hand(one_item).answer(YES) for _ in range(3)]
    exclude(hands[0].rater, "Careless")
    assert places(one_item) == (2, 3)
    score = scores_of(results_and_analysis(one_item, tmp_path)[0])["alpha"]
    assert (score["items"], score["unfinished"]) == (2, 1)
    reinstate(hands[0].rater)
    assert places(one_item) == (3, 3)


def test_an_expired_lease_frees_no_more_than_its_own_place(one_item):
    Hand(one_item).answer(YES), Hand(one_item), Hand(one_item)
    Assignment.objects.filter(ended_at=None).update(expires_at=timezone.now() - timedelta(seconds=1))
    expire_leases()
    assert places(one_item) == (1, 3)


def test_a_raised_cap_asks_only_for_votes_that_could_turn_the_larger_majority(one_item):
    for _ in range(3):
        Hand(one_item).answer(YES)
    lifecycle.change_caps(one_item, raters_per_item=7)
    assert places(one_item) == (3, 4)


def test_a_scale_takes_every_label_and_says_that_all_are_in_full(launch):
    scale = {"name": "fun", "text": "How much fun is it?", "type": "likert"}
    campaign = launch(contexts=2, ready=["alpha"], stop="majority", questions=["sensible", scale])
    rate_to_the_end(campaign, lambda item: {"sensible": "yes", "fun": "3"})
    judgements = judgements_frame(campaign)
    assert (judgements["judgement"].nunique(), set(judgements["in_full"])) == (10, {True})


def test_items_that_finish_ahead_of_a_disputed_one_wait_for_it(launch, tmp_path):
    campaign = launch(contexts=4, ready=["alpha"], stop="majority", raters_per_item=3)
    for opinion in (YES, NO):
        hand = Hand(campaign)
        while hand.item:
            hand.answer(opinion if hand.item.order == 1 else YES)
        hand.leave()
    last = Hand(campaign).answer(YES)
    results, analysis = results_and_analysis(campaign, tmp_path)
    assert results == analysis
    assert scores_of(results)["alpha"]["items"] == 1
    assert [(row["reason"], row["items"]) for row in results["left_out"]] == [
        ("past the completed contexts", 3)
    ]

    last.answer(NO)
    score = scores_of(results_and_analysis(campaign, tmp_path)[0])["alpha"]
    assert (score["items"], score["value"]) == (4, 75)


def test_an_identical_reply_counts_in_each_score_but_once_in_agreement_and_cost(db, tmp_path):
    path = write_campaign(tmp_path, contexts=11, stop="majority", raters_per_item=3)
    write_table(tmp_path / "beta.csv", ["id", "reply"], [(f"c{n}", f"a says {n}") for n in range(11)])
    campaign = launch_file(path)
    rate_to_the_end(campaign, lambda item: YES if item.order % 2 else NO)

    results, analysis = results_and_analysis(campaign, tmp_path)
    assert results == analysis
    assert [row["value"] for row in scores_of(results).values()] == pytest.approx([500 / 11] * 2)
    assert {row["items"] for row in results["agreement"]} == {2}
    savings = read_stopping(campaign).savings
    assert results["counts"]["labels"] == savings.bought == 2 * 3 + 9 * 2
    assert (savings.full_protocol, savings.by_identical_replies, savings.by_majority) == (66, 33, 9)


def add_bot(campaign, folder, **keys):
    lifecycle.amend(campaign, read_campaign(write_campaign(folder, ready=["alpha", "beta"], **keys)))
    launching.launch(campaign)
    campaign.refresh_from_db()


def test_a_bot_joins_a_finished_study_and_new_raters_reveal_drift(launch, tmp_path):
    keys = {"contexts": 40, "raters_per_item": 2, "items_per_rater": 8}
    campaign = launch(ready=["alpha"], **keys)
    rate_to_the_end(campaign, lambda item: YES)
    old_raters = set(campaign.raters.values_list("pseudonym", flat=True))
    lifecycle.change_state(campaign, "closed")

    add_bot(campaign, tmp_path, **keys)
    lifecycle.change_state(campaign, "open")
    rate_to_the_end(campaign, lambda item: NO)

    judgements = judgements_frame(campaign).drop_duplicates("judgement")
    again = judgements[judgements["left_out"] == "re-rated"]
    assert (len(judgements), len(again), set(again["bot"])) == (176, 16, {"alpha"})
    assert again["rater"].nunique() > 4 and not old_raters & set(again["rater"])
    results, analysis = results_and_analysis(campaign, tmp_path)
    assert results == analysis
    # The new raters fail alpha's replies too, so beta's zero is theirs and not the bot's.
    alpha, beta = (scores_of(results)[bot] for bot in ("alpha", "beta"))
    assert (alpha["value"], beta["unadjusted"]) == (100, 0)
    assert beta["value"] > 75 and beta["high"] > 90
    assert beta["adjusted"] == ["later raters"]
    assert not any(row["different"] for row in results["comparisons"])
    drift = results["drift"][0]
    assert (drift["items"], drift["difference"], drift["drifted"]) == (8, -100, True)

    add_bot(campaign, tmp_path, **keys)
    assert Hand(campaign).page == "finished"


def test_nobody_rates_again_what_they_rated_before(launch, tmp_path):
    keys = {"contexts": 5, "raters_per_item": 1}
    campaign = launch(ready=["alpha"], **keys)
    veteran, slow = Hand(campaign), Hand(campaign)
    while veteran.item:
        veteran.answer(YES)
    add_bot(campaign, tmp_path, **keys)
    assert campaign.items.exclude(rerates=None).count() == 1

    veteran.reload()
    while veteran.item:
        assert not veteran.item.rerates_id
        veteran.answer(YES)
    assert slow.answer(YES).item.rerates_id


def test_a_new_rule_is_one_class(launch, monkeypatch):
    class FirstTwo(StoppingRule):
        def most_labels(self, campaign):
            return 2

    monkeypatch.setitem(STOPPING_RULES, "majority", FirstTwo())
    campaign = launch(stop="majority", raters_per_item=5)
    rate_to_the_end(campaign, lambda item: YES)
    assert set(campaign.items.filter(kind="work").values_list("taken", flat=True)) == {2}
    results = campaign_results(campaign)
    assert not results.interim and not [note for note in results.notes if "Unfinished" in note]
