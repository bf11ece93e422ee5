"""Raters without a browser, for tests that need hundreds of labels."""

import json
import secrets

from annotation import stats
from annotation.analysis.ratings import read_ratings
from annotation.models import Rater
from annotation.models.locking import locked
from annotation.results.figures import campaign_results
from annotation.results.judgements import judgements_table
from annotation.work import flow
from annotation.work.people import find_person
from annotation.workers.background import compute
from botrunner.files.tables import write_csv

YES, VAGUE, NO = (
    {"sensible": "yes", "specific": "yes"},
    {"sensible": "yes", "specific": "no"},
    {"sensible": "no"},
)


class Hand:
    """A rater who has consented. `page` is what they see, and `item` what they hold."""

    def __init__(self, campaign):
        self.campaign_id, name = campaign.pk, secrets.token_hex(8)
        self.pk = campaign.raters.create(
            platform="link", external_id=name, person=find_person(name), secret_hash=name
        ).pk
        self.send({"action": "consent"}).send({"action": "start"})

    @property
    def rater(self):
        return Rater.objects.get(pk=self.pk)

    def send(self, form):
        with locked(pk=self.campaign_id) as campaign:
            rater = campaign.raters.get(pk=self.pk)
            flow.apply_form(rater, form)
            shown = flow.next_page(rater)
        self.page, self.assignment = shown.name, shown.context.get("assignment")
        self.item = self.assignment and self.assignment.item
        return self

    def reload(self):
        return self.send({"action": "reload"})

    def answer(self, answers):
        self.answered = self.assignment.number
        return self.send({"assignment": str(self.answered), **answers})

    def correct(self, answers):
        return self.send({"action": "correct", "assignment": str(self.answered), **answers})

    def leave(self):
        return self.send({"action": "leave"})


def rate(campaign, labels, answers=YES):
    """Have a new rater give so many labels."""
    hand = Hand(campaign)
    for _ in range(labels):
        hand.answer(answers)
    return hand


def rate_to_the_end(campaign, judge, at_once=3):
    """Bring in raters, and take looks as a worker would, until the campaign lets nobody in."""
    hands = []
    for _ in range(5_000):
        compute(campaign.pk, "interim")
        hands = [hand for hand in hands if hand.page != "finished"]
        hands += [Hand(campaign) for _ in range(at_once - len(hands))]
        if all(hand.page == "finished" for hand in hands):
            return
        for hand in hands:
            if hand.item:
                hand.answer(judge(hand.item))
            elif hand.page == "held":
                hand.reload()
        if all(hand.page == "held" for hand in hands):
            hands[0].leave()
    raise AssertionError("the campaign never finished")


def results_and_analysis(campaign, folder):
    """The campaign's results, and those of its exported judgements, as JSON."""
    write_csv(folder / "judgements.csv", *judgements_table(campaign))
    ratings = read_ratings(folder / "judgements.csv")
    both = (
        campaign_results(campaign),
        stats.analyse(ratings.judgements, ratings.questions, levels=ratings.levels),
    )
    return [json.loads(json.dumps(results.to_json())) for results in both]


def scores_of(results, metric="ssa"):
    return {row["bot"]: row for row in results["scores"] if row["metric"] == metric}
