"""Which item a rater gets next."""

import random
from typing import NamedTuple

from django.db import connection

from annotation.actions.looks import may_open_more
from annotation.models import Assignment, Item, Rater

# Every label runs this, and the ORM would take longer to build it than the database takes to run it.
_NEXT_OF_EACH_BOT = """
    SELECT head.id, head.bot_id, head."order", head.repeats_id
    FROM annotation_bot bot
    JOIN annotation_item head ON head.id = (
        SELECT item.id FROM annotation_item item
        WHERE item.bot_id = bot.id AND item.taken < item.allowed
          AND NOT EXISTS (SELECT 1 FROM annotation_assignment WHERE item_id = item.id AND rater_id = %s)
          AND NOT EXISTS (SELECT 1 FROM annotation_bar WHERE item_id = item.id AND person = %s)
        ORDER BY item."order" LIMIT 1
    )
    WHERE bot.campaign_id = %s
"""


class Candidate(NamedTuple):
    item_id: int
    bot_id: int
    order: int
    repeats_id: int | None


def choose_work(rater: Rater) -> int | None:
    """Return the id of the earliest open item of the bot that this rater has met least."""
    with connection.cursor() as cursor:
        cursor.execute(_NEXT_OF_EACH_BOT, [rater.pk, rater.person, rater.campaign_id])
        candidates = [Candidate(*row) for row in cursor.fetchall()]
    if not candidates:
        return None
    # Items that are rated again come up as the new work reaches them, so that many raters share them.
    if firsts := [found.order for found in candidates if not found.repeats_id]:
        front = min(firsts)
        candidates = [found for found in candidates if not found.repeats_id or found.order <= front]
    # Ties go to the bot that is furthest behind, then to chance, so that order gives no bot away.
    random.shuffle(candidates)
    return min(candidates, key=lambda found: (rater.dealt.get(str(found.bot_id), 0), found.order)).item_id


def choose_check(rater: Rater) -> Item | None:
    """Return a gold item or an attention check, if one is due."""
    if not (kind := _check_due(rater)):
        return None
    checks = Item.objects.filter(campaign=rater.campaign, bot=None, kind=kind)
    return checks.exclude(assignments__rater=rater).order_by("?").first()


def _check_due(rater: Rater) -> Item.Kind | None:
    rules = rater.campaign.rules
    # The pseudonym seeds the positions because the rater never sees it.
    if rules.checks.attention:
        count = min(rules.checks.attention, rules.items_per_rater // 2)
        if rater.submitted in random.Random(rater.pseudonym).sample(range(rules.items_per_rater), count):
            return Item.Kind.ATTENTION
    if rules.checks.gold:
        size = round(1 / rules.checks.gold)
        block, position = divmod(rater.submitted, size)
        if position == random.Random(f"{rater.pseudonym}{block}").randrange(size):
            return Item.Kind.GOLD
    return None


def work_may_return(rater: Rater) -> bool:
    """Whether a look may open more, or others hold items that could yet need this rater's label."""
    if may_open_more(rater.campaign):
        return True
    held = Assignment.objects.filter(ended_at=None, item__campaign=rater.campaign, item__allowed__gt=0)
    return held.exclude(item__assignments__rater=rater).exclude(item__bars__person=rater.person).exists()
