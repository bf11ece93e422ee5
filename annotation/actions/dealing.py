"""Which item a rater gets next."""

import random
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q

from annotation.actions.looks import may_open_more
from annotation.models import Alias, Assignment, Bar, Item, Rater

# Every label runs this, and the ORM would take longer to build it than the database takes to run it.
_NEXT_OF_EACH_BOT = """
    SELECT head.id, head.bot_id, head."order", head.repeats_id
    FROM annotation_bot bot
    JOIN annotation_item head ON head.id = (
        SELECT item.id FROM annotation_item item
        WHERE item.bot_id = bot.id AND item.taken < item.allowed
          AND NOT EXISTS (SELECT 1 FROM annotation_assignment WHERE item_id = item.id AND rater_id = %s)
          AND NOT EXISTS (
              SELECT 1 FROM annotation_bar bar WHERE bar.item_id = item.id
              AND (bar.person = %s OR bar.person IN (SELECT other FROM annotation_alias WHERE person = %s))
          )
          {}
        ORDER BY item."order" LIMIT 1
    )
    WHERE bot.campaign_id = %s
"""
_NOBODY_COULD_RESUME = """
    AND NOT EXISTS (
        SELECT 1 FROM annotation_assignment lapsed JOIN annotation_rater rater ON rater.id = lapsed.rater_id
        WHERE lapsed.item_id = item.id AND lapsed.state = 'expired' AND lapsed.number = rater.leased
    )
"""


class Candidate(NamedTuple):
    item_id: int
    bot_id: int
    order: int
    repeats_id: int | None


def choose_work(rater: Rater) -> int | None:
    """Return the id of the earliest open item of the bot that this rater has met least."""
    if not (candidates := _next_of_each_bot(rater)):
        return None
    if rater.campaign.task.is_live:
        return _choose_chat(rater, candidates)
    # Items that are rated again come up as the new work reaches them, so that many raters share them.
    if firsts := [found.order for found in candidates if not found.repeats_id]:
        front = min(firsts)
        candidates = [found for found in candidates if not found.repeats_id or found.order <= front]
    # Ties go to the bot that is furthest behind, then to chance, so that order gives no bot away.
    random.shuffle(candidates)
    return min(candidates, key=lambda found: (rater.dealt.get(str(found.bot_id), 0), found.order)).item_id


def _next_of_each_bot(rater: Rater, condition: str = "") -> list[Candidate]:
    with connection.cursor() as cursor:
        cursor.execute(
            _NEXT_OF_EACH_BOT.format(condition), [rater.pk, rater.person, rater.person, rater.campaign_id]
        )
        return [Candidate(*row) for row in cursor.fetchall()]


def _choose_chat(rater: Rater, earliest: list[Candidate]) -> int:
    """A bot's places are alike, but to take an idle rater's ends their chat. So free ones go first."""
    free = _next_of_each_bot(rater, _NOBODY_COULD_RESUME)
    used = Item.objects.filter(Q(taken__gt=0) | Q(is_retired=True), campaign=rater.campaign_id)
    chats = dict(used.values_list("bot").annotate(Count("pk")))

    def rank(found: Candidate) -> tuple[int, int, bool, float]:
        met = rater.dealt.get(str(found.bot_id), 0)
        return met, chats.get(found.bot_id, 0), found not in free, random.random()

    return min({*free, *earliest}, key=rank).item_id


def choose_check(rater: Rater, *, is_last_chance: bool) -> Item | None:
    """Return a check if one is due. When the work runs out, so is each attention check that they lack."""
    if _is_attention_due(rater, is_last_chance=is_last_chance):
        kind = Item.Kind.ATTENTION
    elif not is_last_chance and _is_gold_due(rater):
        kind = Item.Kind.GOLD
    else:
        return None
    checks = Item.objects.filter(campaign=rater.campaign, bot=None, kind=kind)
    return checks.exclude(assignments__rater=rater).order_by("?").first()


def _is_attention_due(rater: Rater, *, is_last_chance: bool) -> bool:
    rules = rater.campaign.rules
    if not (count := min(rules.checks.attention, rules.items_per_rater // 2)):
        return False
    if is_last_chance:
        wanted = count if rater.submitted else 0
    else:
        # A quota is less than the cap where the work or the budget is.
        span = min(rater.quota or rules.items_per_rater, rules.items_per_rater)
        # The pseudonym seeds the positions because the rater never sees it.
        positions = random.Random(rater.pseudonym).sample(range(span), min(count, span - 1))
        wanted = sum(at <= rater.submitted for at in positions) if rater.submitted in positions else 0
    return wanted > 0 and _count_attention_checks(rater) < wanted


def _count_attention_checks(rater: Rater) -> int:
    return rater.assignments.filter(item__kind=Item.Kind.ATTENTION, state__in=Assignment.HANDED_IN).count()


def _is_gold_due(rater: Rater) -> bool:
    if not (share := rater.campaign.rules.checks.gold):
        return False
    size = round(1 / share)
    block, position = divmod(rater.submitted, size)
    return position == random.Random(f"{rater.pseudonym}{block}").randrange(size)


def work_may_return(rater: Rater) -> bool:
    """Whether a look may open more, or others hold items that could yet need this rater's label."""
    if may_open_more(rater.campaign):
        return True
    held = Assignment.objects.filter(ended_at=None, item__campaign=rater.campaign, item__allowed__gt=0)
    aliases = Alias.objects.filter(person=rater.person).values("other")
    bars = Bar.objects.filter(Q(person=rater.person) | Q(person__in=aliases), item=OuterRef("item"))
    return held.exclude(item__assignments__rater=rater).exclude(Exists(bars)).exists()
