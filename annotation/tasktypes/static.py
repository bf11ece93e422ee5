"""Rate one reply in its context (Adiwardana et al., 2020)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotation.actions.material import item_key
from annotation.models import Campaign, Item, Reply
from annotation.tasktypes.base import Subject, TaskType


class Static(TaskType):
    template = "annotation/tasktypes/static.html"
    columns = ("context_turns",)
    takes_checks = True

    def items(self, campaign: Campaign) -> Iterable[Item]:
        """Bots that gave the same reply to a context share one item, so its labels are bought once."""
        contexts = {context.pk: context for context in campaign.contexts.all()}
        replies = Reply.objects.filter(context__campaign=campaign).order_by("bot")
        items: dict[tuple[int, str], Item] = {}
        for context_id, bot_id, text, author in replies.values_list("context", "bot", "text", "author"):
            context = contexts[context_id]
            if item := items.get((context_id, text)):
                item.other_bots.append(bot_id)
            else:
                item = items[context_id, text] = Item(
                    key=item_key(context.key, context.turns, text),
                    bot_id=bot_id,
                    order=context.order,
                    content={"turns": context.turns, "reply": text},
                    facts={"context": context.key},
                )
            if author:
                item.facts.setdefault("authors", []).append(author)
        return items.values()

    def subjects(self, items: Sequence[Item], bot_names: Mapping[int, str]) -> Iterator[Subject]:
        for item in items:
            turns, reply = item.content["turns"], item.content["reply"]
            columns = {"context_turns": len(turns)}
            for bot_id in item.bot_ids:
                yield Subject(
                    item, item.key, item.facts["context"], bot_names[bot_id], turns, reply, columns=columns
                )


TASK = Static()
