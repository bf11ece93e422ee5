"""How much work a campaign holds under the full protocol, also before its bots have replied."""

from dataclasses import dataclass
from math import comb

from annotation.actions.repeats import count_repeats
from annotation.models import Campaign, Item
from annotation.tasktypes.rationale import RationaleOptions


@dataclass(frozen=True)
class Size:
    items: int
    units: float
    """What a score is averaged over: each bot's contexts or chats, or each pair's comparisons."""
    unit_name: str
    labels_each: range = range(1, 2)
    """How many labels one rater may give to one item."""
    identical: int = 0
    """Replies that need no item of their own."""
    versions: int = 1
    """How many versions an item may come in, of which one rater sees only one."""
    repeats: int = 0
    """Further items, which are rated again because a bot was added."""


def measure_size(campaign: Campaign) -> Size:
    rules, bots, contexts = campaign.rules, campaign.bots.count(), campaign.contexts.count()
    if rules.task == "chat":
        replies = range(rules.turns[0] // 2, rules.turns[1] // 2 + 1)
        return Size(bots * rules.chats_per_bot, rules.chats_per_bot, "chats for each bot", replies)

    stored = campaign.items.filter(kind=Item.Kind.WORK).defer("facts")
    by_key = {item.key: item for item in (*stored, *campaign.task.items(campaign))}
    ready = [item for item in by_key.values() if not item.repeats_id]
    # Whatever these bots reply is taken to differ from every other reply.
    unheard = sum(
        bot.generates and not bot.replies.exclude(context=None).exists() for bot in campaign.bots.all()
    )
    if not ready and not (unheard and contexts):
        return Size(0, 0, "items")
    match rules.task:
        case "pairwise":
            pairs = len(ready) + contexts * (comb(bots, 2) - comb(bots - unheard, 2))
            return Size(pairs, pairs / comb(bots, 2), "comparisons of each pair")
        case "review":
            replies_each = round(sum(len(item.content["judged"]) for item in ready) / len(ready))
            chats = sum(len(item.bot_ids) for item in ready) / bots
            return Size(len(ready), chats, "chats of each bot", range(replies_each, replies_each + 1))
        case "rationale":
            # At most: a wrong prediction is shown twice, and two of the four cells are of wrong ones.
            options = RationaleOptions.model_validate(rules.options)
            items = len(ready) + unheard * min(2 * contexts, 6 * options.per_cell + 2 * options.extra)
            return Size(items, items / bots, "explanations of each bot", versions=2)
        case "write":
            return Size(len(ready), len(ready), "contexts")
    items, identical = len(ready) + unheard * contexts, sum(len(item.other_bots) for item in ready)
    to_draw = min(count_repeats(unheard * contexts), stored.filter(taken__gt=0).count())
    repeats = len(by_key) - len(ready) + to_draw
    return Size(items, (items + identical) / bots, "contexts", identical=identical, repeats=repeats)
