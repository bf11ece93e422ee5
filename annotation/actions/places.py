"""How many places each item offers, and how many are taken. Call these with the campaign locked.

Under a stopping rule an item offers only the places that it needs however the votes turn out. Under
`stop: ranking` it offers none while it lies past the horizon of each of its bots. Nor does one that is
retired or withheld.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db import connection
from django.db.models import Case, Count, F, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce, Greatest

from annotation import rows
from annotation.actions.skips import should_retire, weigh_skips
from annotation.models import Assignment, Campaign, Item, Ranking
from annotation.reports.stopping import takes_every_label
from annotation.stats.looks import plan_looks
from annotation.stats.majority import votes_that_matter

Label = Mapping[str, str]

ITEMS_PER_QUERY = 500
_ANSWERS_THAT_COUNT = """
    SELECT assignment.item_id, assignment.id, judgement.question, judgement.answer
    FROM annotation_assignment assignment
    JOIN annotation_rater rater ON rater.id = assignment.rater_id
    LEFT JOIN annotation_judgement judgement ON judgement.assignment_id = assignment.id
    WHERE assignment.item_id IN ({}) AND assignment.state = 'submitted' AND rater.exclusion_reason = ''
"""


def take_place(item_id: int) -> Item | None:
    """Take one of the item's places and return the item, if it has one free."""
    item = rows.find(Item, pk=item_id)
    if not item or item.taken >= item.allowed:
        return None
    item.taken += 1
    rows.update(item, "taken")
    return item


def free_place(assignment: Assignment) -> None:
    """Offer again the place of a lease that has ended without a label."""
    campaign, item_ids = assignment.rater.campaign, [assignment.item_id]
    if assignment.state == Assignment.State.SKIPPED:
        # Each skip takes weight from the rater's earlier ones.
        retired = campaign.items.filter(is_retired=True, assignments__rater=assignment.rater)
        item_ids += retired.values_list("pk", flat=True)
    _recount(campaign, Item.objects.filter(pk__in=item_ids))


def recount_places(campaign: Campaign, items: QuerySet[Item]) -> None:
    """Work the items' places out afresh, after a change to their labels or to the campaign's rules."""
    _recount(campaign, items)
    _call_for_look(campaign, is_revised=True)


def weigh_label(assignment: Assignment, *, is_correction: bool = False) -> None:
    """Apply the stopping rule to the item that has just been labelled."""
    campaign = assignment.rater.campaign
    item = None if campaign.rules.stop == "never" else rows.find(Item, pk=assignment.item_id)
    if not item or item.kind != Item.Kind.WORK:
        return
    is_complete = _set_allowed(campaign, item, _read_labels([item])[item.pk], is_open=item.allowed > 0)
    rows.update(item, "allowed", "was_complete")
    if is_complete or is_correction:
        _call_for_look(campaign, is_revised=is_correction)


def apply_stopping_rule(campaign: Campaign, items: QuerySet[Item]) -> None:
    horizons = _horizons(campaign) if campaign.rules.stop == "ranking" else None
    found = list(items.filter(kind=Item.Kind.WORK).defer("content", "facts"))
    for start in range(0, len(found), ITEMS_PER_QUERY):
        chunk = found[start : start + ITEMS_PER_QUERY]
        labels, alike = _read_labels(chunk), defaultdict(list)
        for item in chunk:
            is_open = horizons is None or any(item.order < horizons[str(bot)] for bot in item.bot_ids)
            _set_allowed(campaign, item, labels[item.pk], is_open=is_open or bool(item.repeats_id))
            alike[item.allowed, item.was_complete].append(item.pk)
        for (allowed, was_complete), ids in alike.items():
            Item.objects.filter(pk__in=ids).update(allowed=allowed, was_complete=was_complete)


def _recount(campaign: Campaign, items: QuerySet[Item]) -> None:
    holders = Assignment.objects.filter(
        item=OuterRef("pk"),
        state__in=(Assignment.State.LEASED, Assignment.State.SUBMITTED),
        rater__exclusion_reason="",
    )
    taken = Coalesce(Subquery(holders.values("item").annotate(count=Count("pk")).values("count")), 0)
    wanted = campaign.task.labels_per_item(campaign.rules)
    work = items.filter(kind=Item.Kind.WORK)
    skips, were_retired = weigh_skips(work), set(work.filter(is_retired=True).values_list("pk", flat=True))
    allowed = Case(When(is_withheld=True, then=0), default=wanted)
    # Labels already bought stay, also when the cap is lowered or their rater is let back in.
    work.update(taken=taken, target=Greatest(taken, wanted), allowed=allowed, is_retired=False)
    if campaign.rules.stop != "never":
        apply_stopping_rule(campaign, items)
    skipped = Item.objects.filter(pk__in=skips).only("taken", "allowed")
    retired = {item.pk for item in skipped if should_retire(item, skips[item.pk])}
    Item.objects.filter(pk__in=retired).update(is_retired=True, allowed=0)
    if retired != were_retired:
        _call_for_look(campaign, is_revised=True)
    campaign.task.limit_places(campaign)


def _set_allowed(campaign: Campaign, item: Item, labels: Sequence[Label], *, is_open: bool) -> bool:
    """Set the places that the item offers, unsaved, and return whether it has all the labels it needs."""
    rules = campaign.rules
    needed = campaign.task.labels_per_item(rules)
    if not takes_every_label(rules, item):
        needed = min(needed, len(labels) + votes_that_matter(rules.questions, labels, needed))
    is_complete = len(labels) >= needed
    item.was_complete |= is_complete
    # An item that has entered the scores is made whole again, also if its bot has stopped.
    is_offered = (is_open or item.was_complete) and not (item.is_retired or item.is_withheld)
    item.allowed = needed if is_offered else 0
    return is_complete


def _read_labels(items: Sequence[Item]) -> dict[int, list[Label]]:
    """By item, each rater's answers. Every label runs this, so it is SQL."""
    answers: dict[int, dict[int, dict[str, str]]] = {item.pk: defaultdict(dict) for item in items}
    with connection.cursor() as cursor:
        cursor.execute(_ANSWERS_THAT_COUNT.format(", ".join(["%s"] * len(answers))), list(answers))
        for item_id, assignment_id, question, answer in cursor.fetchall():
            answers[item_id][assignment_id][question] = answer
    return {item_id: list(labels.values()) for item_id, labels in answers.items()}


def _horizons(campaign: Campaign) -> Mapping[str, int]:
    """A bot that no look has met yet is open as far as the first."""
    ranking, _ = Ranking.objects.get_or_create(campaign=campaign)
    first_look = plan_looks(campaign.contexts.count())[0]
    return defaultdict(lambda: first_look, ranking.horizons)


def _call_for_look(campaign: Campaign, *, is_revised: bool) -> None:
    if campaign.rules.stop == "ranking":
        ranking = Ranking.objects.filter(campaign=campaign)
        ranking.update(changes=F("changes") + 1, revision=F("revision") + int(is_revised))
