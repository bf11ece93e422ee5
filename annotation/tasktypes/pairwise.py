"""Choose between two bots' replies to one context, or between two whole chats."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, groupby
from math import comb
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from pydantic import Field

from annotation.campaigns.stimuli import item_key
from annotation.extensions.tasks import Size, Subject, Timing
from annotation.models import Assignment, Campaign, Context, Item, Reply, Transcript
from annotation.questions import BUILT_IN, Question
from annotation.spec.campaign_file import CampaignFile
from annotation.spec.rules import Rules, Section
from annotation.stats.endings import BROKEN_OFF
from annotation.tasktypes.base import Prospect, TaskType
from annotation.tasktypes.transcripts import load_transcripts, source_has_chats
from botrunner.errors import InputError

SIDES = ("left", "tie", "right")
MAX_PAIRS = 500_000
RECENT_ASSIGNMENTS = 200
PAIRS_OF_CHATS_PER_RATER = 10
BETTER = Question(name="better", text="Which is better?", help="Choose Tie if you cannot tell them apart.")
COMPARISONS = {
    "sensible": "Which makes more sense?",
    "specific": "Which is more specific to its conversation?",
    "interesting": "Which is more interesting?",
    "humanlike": "Which sounds more like a person?",
}
NO_ASSIGNMENT = 0


class Entry(NamedTuple):
    """One bot's side of a pair: a reply or a whole chat."""

    bot_id: int
    bubbles: list[tuple[str, bool]]
    author: str
    reply_id: int | None = None
    chat: Transcript | None = None


class PairwiseOptions(Section):
    whole_chats: bool = Field(False, description="Follows from the source; such pairs take longer")


class Pairwise(TaskType):
    summary = "choose the better of two replies or chats"
    method = "Raters compared what two bots said, side by side."
    template = "annotation/tasktypes/pairwise.html"
    instructions = "annotation/tasktypes/pairwise_instructions.html"
    noun = "pair"
    unused = (*TaskType.unused, "stop", "examples")
    not_on_form = ("screening",)
    Options = PairwiseOptions
    compares_pairs = True
    columns = ("opponent", "self_named", "conversation", "opponent_conversation")

    def check(self, file: CampaignFile) -> None:
        super().check(file)
        if file.screening.tutorial or file.screening.qualification:
            raise InputError("screening: its examples are single replies, not pairs. Remove it.")

    def settle_rules(self, file: CampaignFile, given: Mapping[str, Any]) -> dict[str, Any]:
        asked = file.questions if "questions" in given else (BETTER,)
        if all(question.type == "text" for question in asked):
            raise InputError("questions: none of them compares the two sides. Add one, or leave them out.")
        questions = [_as_comparison(question).model_dump() for question in asked]
        whole_chats = source_has_chats(file)
        if whole_chats and file.contexts:
            raise InputError("contexts: the source's chats are compared whole, as they began. Remove it.")
        usual = {"items_per_rater": PAIRS_OF_CHATS_PER_RATER} if whole_chats else {}
        settled = {"questions": questions, "options": {"whole_chats": whole_chats}}
        return usual | super().settle_rules(file, given) | settled

    def load(self, campaign: Campaign, file: CampaignFile) -> None:
        if source_has_chats(file):
            _load_chats(campaign, file)
        else:
            super().load(campaign, file)
        bots = campaign.bots.count()
        if bots < 2:
            raise InputError("A comparison needs two bots or more. Add another to `bots` or to the `source`.")
        rounds = campaign.contexts.count() or campaign.transcripts.count() // bots
        if comb(bots, 2) * rounds > MAX_PAIRS:
            raise InputError(f"These bots make over {MAX_PAIRS:,} pairs. Use fewer bots or fewer contexts.")

    def items(self, campaign: Campaign) -> Iterator[Item]:
        """Identical replies are paired too: without their ties, win rates would be too far from a half."""
        names = dict(campaign.bots.values_list("pk", "name"))
        for context, name, order, entries in chain(_reply_rounds(campaign), _chat_rounds(campaign)):
            writers, turns = [entry for entry in entries if entry.author], context.turns if context else []
            for pair in combinations(entries, 2):
                # Items are assigned by their first bot, so the two take turns at being that.
                first, second = pair if (order + pair[0].bot_id + pair[1].bot_id) % 2 else pair[::-1]
                item = Item(
                    key=item_key(name, turns, sorted((names[side.bot_id], side.bubbles) for side in pair)),
                    bot_id=first.bot_id,
                    other_bots=[second.bot_id],
                    order=order,
                    reply_id=first.reply_id,
                    other_reply_id=second.reply_id,
                )
                if context:
                    item.context = context
                else:
                    item.transcript, item.other_transcript = first.chat, second.chat
                    item.facts["context"] = name
                if authors := [side.author for side in pair if side.author]:
                    item.facts["authors"] = authors
                item.also_ineligible = [
                    own.author for own in writers if own.bubbles in (first.bubbles, second.bubbles)
                ]
                yield item

    def size(self, campaign: Campaign) -> Size:
        bots, contexts, ready, _, unheard = Prospect.of(campaign)
        pairs = len(ready) + contexts * (comb(bots, 2) - comb(bots - unheard, 2))
        return Size(pairs, pairs / comb(bots, 2), "comparisons of each pair")

    def timing(self, rules: Rules) -> Timing:
        return Timing(180 if rules.options.get("whole_chats") else 20)

    def begin(self, assignment: Assignment) -> None:
        """On the left goes the bot that has been there least: in this item, and then for this rater."""
        holding = (Assignment.State.LEASED, Assignment.State.SUBMITTED)
        of_item = _lean(assignment.item.assignments.filter(state__in=holding, rater__exclusion_reason=""))
        of_rater = _lean(assignment.rater.assignments.order_by("-number")[:RECENT_ASSIGNMENTS])
        left, right = sorted(
            assignment.item.bot_ids, key=lambda bot: (of_item[bot], of_rater[bot], random.random())
        )
        assignment.layout = {"left": left, "right": right}
        assignment.save(update_fields=("layout",))

    def show(self, assignment: Assignment) -> dict[str, Any]:
        page = super().show(assignment)
        sides = _sides(assignment.item)
        page["content"] = {
            "turns": page["content"].get("turns"),
            "sides": [(side, sides[assignment.layout[side]]) for side in ("left", "right")],
        }
        return page

    def subjects(self, items: Sequence[Item], bot_names: Mapping[int, str]) -> Iterator[Subject]:
        shown = defaultdict(list)
        for item_id, *held in Assignment.objects.filter(item__in=items).values_list(
            "item", "pk", "layout__left"
        ):
            shown[item_id].append(held)
        for item in items:
            sides, turns = _sides(item), item.stimulus.get("turns", [])
            chats = dict(zip(item.bot_ids, (item.transcript, item.other_transcript), strict=True))
            # Both sides belong in items.csv, whichever of them raters have had on the left.
            for assignment_id, left in [(NO_ASSIGNMENT, bot) for bot in item.bot_ids] + shown[item.pk]:
                (right,) = set(item.bot_ids) - {left}
                yield Subject(
                    item,
                    item.key,
                    item.context_key,
                    bot_names[left],
                    turns,
                    "\n".join(text for text, _ in sides[left]),
                    assignment_id=assignment_id,
                    columns={
                        "opponent": bot_names[right],
                        "self_named": any(chat and chat.self_named for chat in chats.values()),
                        "conversation": getattr(chats[left], "name", ""),
                        "opponent_conversation": getattr(chats[right], "name", ""),
                    },
                )

    def notes(self, campaign: Campaign) -> Iterator[str]:
        broken = Counter(chat.bot_names[0] for chat in campaign.transcripts.filter(ending__in=BROKEN_OFF))
        if broken:
            counts = ", ".join(f"{count:,} of {bot}" for bot, count in sorted(broken.items()))
            yield (
                f"Chats that broke off are not compared: {counts}. "
                "That flatters a bot whose worst chats were left; `task: review` takes them too."
            )


def _as_comparison(question: Question) -> Question:
    """Turn a yes/no question into a choice of side, which is asked whatever the earlier answers were."""
    if question.type == "text" or set(question.choices) == set(SIDES):
        return question
    if question.type != "binary":
        raise InputError(
            f"questions: {question.name} must be answered by left, tie or right. Give only its name and text."
        )
    fields: dict[str, Any] = {"type": "choice", "choices": SIDES, "requires": None}
    if (built_in := BUILT_IN.get(question.name)) and question.text == built_in.text:
        fields["text"] = COMPARISONS[question.name]
    if built_in and question.help == built_in.help:
        fields["help"] = BETTER.help
    return question.model_copy(update=fields)


def _load_chats(campaign: Campaign, file: CampaignFile) -> None:
    if file.bots:
        raise InputError("bots: the source's chats are compared with each other. Remove `bots`.")
    load_transcripts(campaign, file, in_rounds=True)


def _sides(item: Item) -> dict[int, list[tuple[str, bool]]]:
    """By bot id."""
    shown = item.stimulus
    sides = (shown.get(f"{whose}bubbles") or [(shown[f"{whose}reply"], True)] for whose in ("", "other_"))
    return dict(zip(item.bot_ids, sides, strict=True))


Round = tuple[Context | None, str, int, list[Entry]]
"""A context, its id in exports, its place in the order of assignment, and what each bot brings to it."""


def _reply_rounds(campaign: Campaign) -> Iterator[Round]:
    contexts = campaign.contexts.in_bulk()
    replies = Reply.objects.filter(context__campaign=campaign).order_by("context", "bot")
    for pk, answers in groupby(replies.values_list("context", "bot", "text", "author", "pk"), itemgetter(0)):
        entries = [Entry(bot, [(text, True)], author, reply) for _, bot, text, author, reply in answers]
        yield contexts[pk], contexts[pk].key, contexts[pk].order, entries


def _chat_rounds(campaign: Campaign) -> Iterator[Round]:
    """Each chat meets one chat of every other bot. A round is a cluster, so intervals allow for that."""
    bot_ids = dict(campaign.bots.values_list("name", "pk"))
    whole = campaign.transcripts.exclude(ending__in=BROKEN_OFF).order_by("round", "pk")
    for (name, number), chats in groupby(whole, attrgetter("context", "round")):
        entries = [Entry(bot_ids[own.bot_names[0]], own.bubbles, own.author, chat=own) for own in chats]
        yield None, name, number, entries


def _lean(assignments: Any) -> Counter[int]:
    """How much more often each bot was on the left than on the right."""
    lean: Counter[int] = Counter()
    for layout in filter(None, assignments.values_list("layout", flat=True)):
        lean[layout["left"]] += 1
        lean[layout["right"]] -= 1
    return lean
