"""Chat with a bot, and label each reply before writing again (Adiwardana et al., 2020)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from fractions import Fraction
from typing import Any

from django.db.models import Count, Prefetch, Q
from pydantic import Field

from annotation.actions import chat_replies, chats
from annotation.actions.chats import Step
from annotation.actions.material import item_key, store_bot
from annotation.actions.steps import RATED_REPLIES, WHOLE_CHAT
from annotation.campaign_file import CampaignFile
from annotation.models import Assignment, Campaign, Conversation, Item, Job, Rater, Turn
from annotation.reports.chats import conversations_table, count_chats, describe_chats, turns_table
from annotation.rules import Rules, Section
from annotation.stats.endings import BROKEN_OFF
from annotation.tasktypes.base import Subject, Table, TaskType
from annotation.tasktypes.transcripts import TURN_COLUMNS, chat_subjects, require_an_answer
from annotation.warming import cold_bots
from botrunner.errors import InputError
from botrunner.protocol import Reply

OUTSIDE_SERVICE = "Your messages may be sent to an outside service, which writes the replies."


class ChatOptions(Section):
    deadline_seconds: float = Field(
        90, ge=1, le=600, description="The longest wait for a reply, retries included"
    )


class LiveChat(TaskType):
    template = "annotation/tasktypes/chat.html"
    instructions = "annotation/tasktypes/chat_instructions.html"
    noun = "chat"
    defaults = {"items_per_rater": 3, "raters_per_item": 1}
    unused = ("source", "contexts", "stop")
    Options = ChatOptions
    columns = TURN_COLUMNS
    correctable = answers_contexts = False
    is_live = True

    def check(self, file: CampaignFile) -> None:
        if not file.bots:
            raise InputError(
                "There is nobody to chat with. Add `bots`; to rate a `source`, use `task: review`."
            )
        for name, settings in file.bots.items():
            if not settings.can_chat:
                raise InputError(
                    f"bots.{name}: ready-made replies cannot hold a chat. "
                    "Remove this bot, or use `task: static`."
                )

    def settle_rules(self, file: CampaignFile, given: Mapping[str, Any]) -> dict[str, Any]:
        require_an_answer(file)
        if file.min_reply_seconds >= given["options"]["deadline_seconds"]:
            raise InputError("min_reply_seconds: it must be less than `options: {deadline_seconds: ...}`.")
        return super().settle_rules(file, given)

    def load(self, campaign: Campaign, file: CampaignFile) -> None:
        for name, settings in file.bots.items():
            store_bot(campaign, name, settings)

    def items(self, campaign: Campaign) -> Iterator[Item]:
        """Each item is a place for one chat."""
        for bot in campaign.bots.all():
            for number in range(campaign.rules.chats_per_bot):
                yield Item(key=item_key(bot.name, number), bot=bot, order=number, content={})

    def labels_per_item(self, rules: Rules) -> int:
        return 1

    def limit_places(self, campaign: Campaign) -> None:
        """If `chats_per_bot` was lowered, keep open only as many places as each bot still needs."""
        wanted = campaign.rules.chats_per_bot
        is_used = Q(items__taken__gt=0) | Q(items__is_retired=True)
        counted = campaign.bots.annotate(places=Count("items"), held=Count("items", is_used))
        for bot in counted.filter(places__gt=wanted):
            free = bot.items.filter(taken=0, is_retired=False)
            needed = free.order_by("order").values("pk")[: max(0, wanted - bot.held)]
            free.update(target=0, allowed=0)
            free.filter(pk__in=needed).update(target=1, allowed=1)

    def take_reply(self, job: Job, reply: Reply) -> None:
        if job.kind == Job.Kind.LIVE:
            chat_replies.add_reply(job, reply)
        else:
            super().take_reply(job, reply)

    def take_failure(self, job: Job) -> None:
        if job.kind == Job.Kind.LIVE:
            chat_replies.give_up_on_reply(job)

    def notices(self, campaign: Campaign) -> list[str]:
        """These are the same whichever bot a rater gets, so they give none away."""
        goes_outside = any(bot.settings.outside_service for bot in campaign.bots.all())
        return [*campaign.notices, *[OUTSIDE_SERVICE] * goes_outside]

    def is_ready(self, campaign: Campaign) -> bool:
        return not cold_bots(campaign)

    def waiting_assignment(self, rater: Rater) -> Assignment | None:
        return chats.waiting_assignment(rater)

    def catch_up(self, rater: Rater) -> None:
        chat_replies.enforce_deadline(rater)

    def begin(self, assignment: Assignment) -> None:
        chats.open_chat(assignment)

    def show(self, assignment: Assignment) -> dict[str, Any]:
        chat, rules = chats.read_chat(assignment), assignment.rater.campaign.rules
        page: dict[str, Any] = {"chat": chat, "longest_message": chats.MAX_MESSAGE}
        match chat.step:
            case Step.WAIT:
                return page | {"refresh_seconds": 1}
            case Step.LABEL:
                return page | {"questions": rules.questions, "turn": chat.length}
            case Step.CLOSE:
                return page | {"questions": rules.chat_questions}
        if refused := chats.refused_message(chat):
            page |= {"must_rephrase": True, "answers": {"message": refused}}
        if chat.length:
            return page | {"undo_turn": chat.length}
        lapsed = assignment.rater.assignments.filter(
            number=assignment.number - 1, state=Assignment.State.EXPIRED
        )
        return page | {"follows_a_lapse": lapsed.exists()}

    def submit(self, assignment: Assignment, form: Mapping[str, str]) -> None:
        options = ChatOptions.model_validate(assignment.rater.campaign.rules.options)
        chats.take_form(assignment, form, timedelta(seconds=options.deadline_seconds))

    def abandon(self, assignment: Assignment) -> None:
        chats.break_off(assignment)

    def work_done(self, rater: Rater) -> Fraction:
        """Each rated reply is a share of the shortest chat. One whose bot failed counts as at least one."""
        replies = dict(rater.assignments.values_list("number").annotate(rated=RATED_REPLIES))
        shortest = rater.campaign.rules.turns[0] // 2
        if rater.outcome == Rater.Outcome.BOT_FAILED:
            replies[rater.leased] = max(replies[rater.leased], shortest)
        return Fraction(sum(replies.values()), shortest)

    def subjects(self, items: Sequence[Item], bot_names: Mapping[int, str]) -> Iterator[Subject]:
        places = {item.pk: item for item in items}
        held = Conversation.objects.filter(assignment__item__in=places).select_related("assignment")
        for chat in held.prefetch_related(Prefetch("turns", Turn.objects.defer("settings"))).order_by("pk"):
            turns, bot = list(chat.turns.all()), bot_names[chat.bot_id]
            whole = Subject(
                places[chat.assignment.item_id],
                key=chat.key,
                context=chat.key,
                bot=bot,
                turns=[turn.text for turn in turns],
                turn=WHOLE_CHAT,
                assignment_id=chat.assignment_id,
                columns={"self_named": any(turn.self_named for turn in turns), "chat_ending": chat.why_ended},
                counts_if_unfinished=chat.why_ended in BROKEN_OFF,
            )
            yield from chat_subjects(whole, {turn.position: bot for turn in turns if turn.is_reply})

    def tables(self) -> Mapping[str, Callable[[Campaign], Table]]:
        return {"turns": turns_table, "conversations": conversations_table}

    def notes(self, campaign: Campaign) -> Iterator[str]:
        if campaign.rules.raters_per_item > 1:
            yield "Only its own rater labels a chat. For more labels, run `task: review` on this campaign."
        if campaign.state == Campaign.State.OPEN and (cold := cold_bots(campaign)):
            yield f"No chat can start until a running worker has had a reply from {', '.join(cold)}."
        yield from describe_chats(campaign)

    def counts(self, campaign: Campaign) -> dict[str, Any]:
        return {"chats": count_chats(campaign)}


TASK = LiveChat()
