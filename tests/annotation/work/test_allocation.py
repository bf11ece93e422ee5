from collections import Counter

import pytest

from annotation.campaigns.exclusion import exclude, reinstate
from annotation.campaigns.lifecycle import change_caps
from annotation.models import Assignment
from tests.paying import PAY
from tests.stopping import YES, Hand
from tests.visitor import Visitor


def test_every_item_gets_its_raters_and_no_more(launch):
    campaign = launch(raters_per_item=2, items_per_rater=5)
    seen = []
    while "Before you start" in (visitor := Visitor(campaign.rater_path)).text:
        seen.append(visitor.start().answer_all())
    assert all(len(set(replies)) == len(replies) for replies in seen)
    assert list(Counter(reply for replies in seen for reply in replies).values()) == [2] * 6


def test_bots_advance_together_and_each_rater_meets_them_evenly(launch):
    campaign = launch(contexts=12, ready=["alpha", "beta", "gamma"], raters_per_item=2)
    visitors = [Visitor(campaign.rater_path).start() for _ in range(4)]
    for _ in range(9):
        for visitor in visitors:
            visitor.answer()

    done = Assignment.objects.filter(state="submitted")
    assert set(Counter(done.values_list("rater", "item__bot")).values()) == {3}
    assert max(done.values_list("item__order", flat=True)) <= 6
    orders = set(campaign.items.filter(kind="work").values_list("order", "facts__context"))
    assert len(orders) == 12
    assert [key for _, key in sorted(orders)] != [f"c{number}" for number in range(12)]


def test_the_order_of_bots_follows_no_pattern(launch):
    replies = Visitor(launch(contexts=30).rater_path).start().answer_all()
    assert {reply[0] for reply in replies[::2]} == {"a", "b"}


def test_an_excluded_raters_labels_are_collected_again(launch):
    campaign = launch(contexts=1, raters_per_item=1)
    Visitor(campaign.rater_path).start().answer_all()
    careless = campaign.raters.get()

    exclude(careless, "Answered at random")
    assert len(Visitor(campaign.rater_path).start().answer_all()) == 2
    reinstate(careless)
    assert set(campaign.items.filter(kind="work").values_list("taken", flat=True)) == {2}


def test_a_raised_cap_asks_only_for_the_missing_labels(launch):
    campaign = launch(contexts=1, raters_per_item=1)
    Visitor(campaign.rater_path).start().answer_all()
    change_caps(campaign, raters_per_item=2)
    assert len(Visitor(campaign.rater_path).start().answer_all()) == 2
    assert "This study is finished" in Visitor(campaign.rater_path).text
    assert campaign.audit_entries.filter(text="Changed raters_per_item from 1 to 2").exists()


def test_a_second_rater_sees_nothing_of_the_firsts_answer(launch):
    campaign = launch(contexts=1, ready=["alpha"])
    first = Visitor(campaign.rater_path).start()
    unanswered = first.text, first.page.select(".question")
    first.answer()
    second = Visitor(campaign.rater_path).start()
    assert (second.text, second.page.select(".question")) == unanswered


@pytest.mark.parametrize("pay", [None, PAY])
@pytest.mark.parametrize(("contexts", "cap"), [(1, 100), (4, 100), (30, 5)])
def test_everyone_gets_their_attention_checks_however_few_their_items(launch, pay, contexts, cap):
    campaign = launch(contexts=contexts, items_per_rater=cap, checks={"attention": 2}, pay=pay)
    for _ in range(5):
        hand = Hand(campaign)
        while hand.item:
            hand.answer(YES)
        kinds = Counter(hand.rater.assignments.values_list("item__kind", flat=True))
        assert kinds == {"attention": 2, "work": min(2 * contexts, cap - 2)}
