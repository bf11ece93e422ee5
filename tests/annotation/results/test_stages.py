from collections import Counter

import pytest

from annotation.analysis.ratings import read_ratings
from annotation.campaigns import lifecycle
from annotation.results.figures import campaign_results
from annotation.results.judgements import judgements_table
from annotation.results.stages import bot_stages
from botrunner.errors import InputError
from botrunner.files.tables import write_csv
from tests.campaigns import add_bots, write_table
from tests.chats import rows_of
from tests.stopping import YES, Hand, rate, rate_to_the_end, results_and_analysis

ONCE = {"contexts": 10, "raters_per_item": 1}


def values_of(campaign, *columns):
    rows = [row for row in rows_of(judgements_table(campaign)) if row["question"] != "specific"]
    return Counter(tuple(row[column] for column in columns) for row in rows)


def test_a_bot_is_interim_until_its_last_label_is_handed_in(launch):
    campaign = launch(ready=["alpha"], **ONCE)
    hand = rate(campaign, 9)
    assert values_of(campaign, "campaign_stage") == {("interim",): 9}
    lifecycle.change_state(campaign, "paused")
    assert bot_stages(campaign) == {"alpha": "interim"}
    hand.answer(YES)
    assert values_of(campaign, "campaign_stage") == {("final",): 10}


def test_results_are_interim_while_any_of_their_campaigns_can_take_labels(launch):
    campaign = launch(contexts=2, ready=["alpha"], raters_per_item=1)
    other = launch(name="other", contexts=2, ready=["alpha"], questions=["humanlike"])
    assert campaign_results(campaign).interim
    rate(campaign, 2)
    assert not campaign_results(campaign).interim and campaign_results(campaign, [other]).interim
    lifecycle.change_state(other, "closed")
    assert not campaign_results(campaign, [other]).interim


@pytest.mark.parametrize(("labels", "stage"), [(8, "closed early"), (9, "final")])
def test_a_closed_campaign_is_final_with_nine_labels_in_ten(launch, labels, stage):
    campaign = launch(ready=["alpha"], **ONCE)
    rate(campaign, labels)
    lifecycle.change_state(campaign, "closed")
    assert values_of(campaign, "campaign_stage") == {(stage,): labels}


def test_an_added_bot_is_interim_until_the_sample_is_rated_again_and_old_bots_stay_final(launch, tmp_path):
    campaign = launch(ready=["alpha"], **ONCE)
    veteran = rate(campaign, 10)
    add_bots(campaign, tmp_path, ready=["alpha", "beta"], **ONCE)
    campaign.items.exclude(rerates=None).update(order=99)
    newcomer = rate(campaign, 10)
    assert (veteran.page, bool(newcomer.item.rerates_id)) == ("finished", True)
    assert bot_stages(campaign) == {"alpha": "final", "beta": "interim"}
    while newcomer.item:
        newcomer.answer(YES)
    assert bot_stages(campaign) == {"alpha": "final", "beta": "final"}


def test_a_bot_whose_replies_are_still_to_come_is_interim(launch, tmp_path):
    campaign = launch(ready=["alpha"], **ONCE)
    rate(campaign, 10)
    add_bots(campaign, tmp_path, ready=["alpha"], bots={"plain": {"backend": "generic"}}, **ONCE)
    assert (campaign.state, bot_stages(campaign)) == ("open", {"alpha": "final", "plain": "interim"})


def test_a_pair_has_the_stage_of_its_less_finished_bot(launch, tmp_path):
    write_table(tmp_path / "rare.csv", ["id", "reply"], [("c0", "Only this")])
    bots = {"rare": {"backend": "replies", "file": "rare.csv"}}
    campaign = launch(task="pairwise", contexts=2, raters_per_item=1, bots=bots)
    campaign.items.filter(facts__context="c0").update(order=0)
    campaign.items.filter(facts__context="c1").update(order=1, allowed=0)
    rate(campaign, 3, {"better": "tie"})
    campaign.items.filter(facts__context="c1").update(allowed=1)
    assert bot_stages(campaign) == {"alpha": "interim", "beta": "interim", "rare": "final"}
    assert values_of(campaign, "campaign_stage") == {("interim",): 3}


def test_a_ranking_that_is_closed_before_it_settles_is_closed_early(launch):
    campaign = launch(contexts=100, raters_per_item=1, stop="ranking", items_per_rater=200)
    offered = campaign.items.filter(kind="work", allowed=1).count()
    rate(campaign, offered)
    assert offered < 150 and set(bot_stages(campaign).values()) == {"interim"}
    lifecycle.change_state(campaign, "closed")
    assert set(bot_stages(campaign).values()) == {"closed early"}


def test_a_round_starts_when_a_bot_is_added_after_a_label(launch, tmp_path):
    campaign, names = launch(ready=["alpha"], **ONCE), ["alpha", "beta", "gamma", "delta", "echo"]
    Hand(campaign).leave()
    for count in range(2, 6):
        add_bots(campaign, tmp_path, ready=names[:count], **ONCE)
        if count != 3:
            rate_to_the_end(campaign, lambda item: YES, at_once=1)

    rounds = values_of(campaign, "left_out", "rating_round", "bot")
    firsts = {bot: number for left_out, number, bot in rounds if not left_out}
    assert firsts == {"alpha": 1, "beta": 1, "gamma": 2, "delta": 2, "echo": 3}
    assert {number for left_out, number, _ in rounds if left_out} == {2, 3}
    results, analysis = results_and_analysis(campaign, tmp_path)
    assert results == analysis


def test_a_label_has_the_round_in_which_it_was_given(launch, tmp_path):
    campaign = launch(ready=["alpha"], **ONCE)
    hand = rate(campaign, 4)
    add_bots(campaign, tmp_path, ready=["alpha", "beta"], **ONCE)
    hand.answer(YES)
    assert values_of(campaign, "bot", "rating_round") == {("alpha", 1): 4, ("alpha", 2): 1}


def test_the_columns_are_read_back_in_any_letter_case(tmp_path):
    header = ["item", "bot", "rater", "question", "answer"]
    header += ["Rating_Round", "CAMPAIGN_STAGE", "Chat_Ending", "left_out"]
    row = ["i", "a", "r", "sensible", "yes", "2.0", "Closed Early", "Abandoned", "Re-Rated"]
    write_csv(tmp_path / "ratings.csv", header, [row])
    read = read_ratings(tmp_path / "ratings.csv").judgements.iloc[0]
    assert read[[name.lower() for name in header[5:]]].tolist() == [
        "2",
        "closed early",
        "abandoned",
        "re-rated",
    ]

    write_csv(tmp_path / "ratings.csv", header, [[*row[:6], "done", *row[7:]]])
    with pytest.raises(InputError, match="must be interim, closed early or final"):
        read_ratings(tmp_path / "ratings.csv")
