"""Filling a simulated static campaign with made-up labels in bulk, far faster than raters could."""

import random
from dataclasses import asdict
from datetime import timedelta
from itertools import islice

from django.db import connection
from django.db.models import Max
from django.utils import timezone

from annotation.models import Assignment, Judgement, Payment, Rater
from annotation.models.campaigns import new_token
from annotation.models.locking import locked
from annotation.pay.budget import whole_place
from annotation.pay.ledger import enter
from annotation.work.people import find_person
from annotation.work.places import recount_places

ROWS_AT_ONCE = 20_000


def label_share(campaign_name, share, items_per_rater=100, seed=0):
    """Fill that share of the places, earliest first. Earlier bots are made to score better."""
    chance = random.Random(seed)
    with locked(name=campaign_name) as campaign:
        assert campaign.rules.simulated, "made-up labels go only into a simulated campaign"
        work = campaign.items.exclude(bot=None).filter(taken=0).order_by("order", "bot")
        items = list(work.values_list("pk", "bot")[: round(share * work.count())])
        bots = list(campaign.bots.values_list("pk", flat=True))
        skill = {bot: 0.95 - 0.5 * rank / len(bots) for rank, bot in enumerate(bots)}
        truths = {item: _truth(chance, skill[bot]) for item, bot in items}
        lots = [items[start : start + items_per_rater] for start in range(0, len(items), items_per_rater)]
        lots *= campaign.rules.raters_per_item
        raters = Rater.objects.bulk_create(_finished_rater(campaign, len(lot)) for lot in lots)

        first = (Assignment.objects.aggregate(Max("pk"))["pk__max"] or 0) + 1
        labels = [
            (item, rater.pk, number, round(chance.lognormvariate(2, 0.4), 2))
            for rater, lot in zip(raters, lots, strict=True)
            for number, (item, _) in enumerate(lot, start=1)
        ]
        then = timezone.now() - timedelta(hours=1)
        times = dict.fromkeys(("leased_at", "active_at", "expires_at", "ended_at"), then)
        _insert(
            Assignment(state=Assignment.State.SUBMITTED, **times),
            ("item", "rater", "number", "seconds"),
            labels,
        )
        ids = Assignment.objects.filter(pk__gte=first, rater__campaign=campaign).order_by("pk")
        answers = (
            (assignment, question, answer, seconds)
            for assignment, (item, *_, seconds) in zip(ids.values_list("pk", flat=True), labels, strict=True)
            for question, answer in _answers(chance, *truths[item]).items()
        )
        _insert(Judgement(), ("assignment", "question", "answer", "seconds"), answers)
        recount_places(campaign, campaign.items.all())
        if terms := whole_place(campaign).terms:
            _owe_rewards(raters, terms)


def _owe_rewards(raters, terms):
    owed = {"earned": terms.reward, "committed": terms.cost_of(terms.reward)}
    Rater.objects.filter(pk__in=[rater.pk for rater in raters]).update(stored_terms=asdict(terms), **owed)
    for rater in raters:
        enter(rater, Payment.Kind.REWARD, terms.reward)


def _truth(chance, skill):
    is_sensible = chance.random() < skill
    return is_sensible, is_sensible and chance.random() < skill - 0.15


def _answers(chance, is_sensible, is_specific):
    sensible = is_sensible != (chance.random() < 0.13)
    specific = sensible and is_specific != (chance.random() < 0.16)
    return {"sensible": "yes" if sensible else "no", "specific": "yes" if specific else "no"}


def _finished_rater(campaign, items):
    token, then = new_token(), timezone.now() - timedelta(hours=1)
    return Rater(
        campaign=campaign,
        platform="link",
        stage=Rater.Stage.FINISHED,
        outcome=Rater.Outcome.COMPLETED,
        **dict.fromkeys(("external_id", "secret_hash"), token),
        person=find_person(token),
        **dict.fromkeys(("leased", "submitted"), items),
        **dict.fromkeys(("arrived_at", "consented_at", "finished_at"), then),
    )


def _insert(model_row, varying, rows):
    """Insert rows that differ from the model row only in some fields. The ORM would take a minute."""
    meta = model_row._meta
    fixed = [field for field in meta.concrete_fields if field.name not in (*varying, "id")]
    constants = tuple(
        field.get_db_prep_save(getattr(model_row, field.attname), connection) for field in fixed
    )
    columns = [connection.ops.quote_name(field.column) for field in (*map(meta.get_field, varying), *fixed)]
    sql = f"INSERT INTO {meta.db_table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
    remaining = iter(rows)
    with connection.cursor() as cursor:
        while chunk := [(*row, *constants) for row in islice(remaining, ROWS_AT_ONCE)]:
            cursor.executemany(sql, chunk)
