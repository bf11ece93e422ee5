"""Rate one reply in its context (Adiwardana et al., 2020)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from annotation.actions.material import item_key
from annotation.actions.places import weigh_label
from annotation.actions.repeats import repeated_items
from annotation.models import Assignment, Campaign, Item, Reply
from annotation.reports.stopping import describe_stopping, read_stopping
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
        return [*items.values(), *repeated_items(campaign, {item.key: item for item in items.values()})]

    def submit(self, assignment: Assignment, form: Mapping[str, str]) -> None:
        super().submit(assignment, form)
        weigh_label(assignment)

    def correct(self, assignment: Assignment, form: Mapping[str, str]) -> None:
        super().correct(assignment, form)
        weigh_label(assignment, is_correction=True)

    def subjects(self, items: Sequence[Item], bot_names: Mapping[int, str]) -> Iterator[Subject]:
        for item in items:
            turns, reply = item.content["turns"], item.content["reply"]
            key, context = item.facts.get("first_key", item.key), item.facts["context"]
            columns = {"context_turns": len(turns)}
            for bot_id in item.bot_ids:
                yield Subject(item, key, context, bot_names[bot_id], turns, reply, columns=columns)

    def notes(self, campaign: Campaign) -> Iterable[str]:
        return () if campaign.rules.stop == "never" else describe_stopping(campaign)

    def counts(self, campaign: Campaign) -> dict[str, Any]:
        if campaign.rules.stop == "never":
            return {}
        stopping = read_stopping(campaign)
        return {"labels": asdict(stopping.savings), "standing": stopping.standing or None}


TASK = Static()
