"""What a task type provides. The defaults suit any task that asks its questions once about each item."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from annotation.actions.judgements import record_answers, replace_answers
from annotation.actions.leases import complete
from annotation.actions.sources import load_contexts_and_replies
from annotation.campaign_file import CampaignFile
from annotation.examples import reply_examples
from annotation.models import Assignment, Campaign, Item, Job, Rater
from annotation.questions import Question, clean_answers
from annotation.rules import Rules, Section
from botrunner.errors import InputError
from botrunner.protocol import Reply

Table = tuple[Sequence[str], Iterable[Sequence[Any]]]
"""A header and rows."""

LIVE_KEYS = ("chats_per_bot", "turns", "min_reply_seconds")


@dataclass(frozen=True)
class Subject:
    """What a label is about, as the exports name it."""

    item: Item
    key: str
    context: str
    bot: str
    turns: Sequence[str] = ()
    reply: str = ""
    turn: int = 0  # as in `Judgement.turn`
    assignment_id: int | None = None  # where it differs from rater to rater
    columns: Mapping[str, Any] = field(default_factory=dict)  # values for `TaskType.columns`
    left_out: str = ""  # why no label on it counts
    counts_if_unfinished: bool = False  # whether labels count although the work was broken off


def why_left_out(item: Item, bot_id: int | None = None) -> str:
    """For `Subject.left_out`. Name the bot where the item's labels count for each of its bots apart."""
    bots = item.facts.get("left_out", ())
    return "excluded author" if (bot_id in bots if bot_id else bots) else ""


class TaskType(ABC):
    template: str
    """Draws `content`. The page adds the form for `questions` beneath it."""
    instructions = "annotation/tasktypes/static_instructions.html"
    example_template = "annotation/tasktypes/static.html"
    noun = "reply"
    defaults: Mapping[str, Any] = {}
    """Rules that this task type sets unless the campaign file does."""
    unused: Sequence[str] = (*LIVE_KEYS, "chat_questions")
    """Keys of the campaign file that this task type cannot honour, and so refuses."""
    Options: type[Section] = Section
    """What may stand under `options` in the campaign file."""
    columns: Sequence[str] = ()
    """Further columns of judgements.csv."""
    pass_mark = 0.75
    takes_checks = False
    correctable = True
    answers_contexts = True
    """Whether the bots reply to every context before the campaign opens."""
    is_live = False
    """Whether the bots reply while a rater waits. Workers then keep them loaded."""
    raters_write_as = ""
    """The bot whose replies are the raters' work, if any."""
    shares_items = False
    """Whether an item's labels count for each of its bots apart."""
    draws_samples = False
    """Whether a bot's items are drawn once, and so must be stored all together."""

    # Launch

    def check(self, file: CampaignFile) -> None:
        """Raise `InputError` if the file does not suit this task type."""
        if not file.bots and not file.source:
            raise InputError("There is nothing to rate. Add `bots`, or a `source`.")

    def settle_rules(self, file: CampaignFile, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the rules that the file gives, as JSON values, completed by this task type's own."""
        for key in self.unused:
            if getattr(file, key) != CampaignFile.model_fields[key].default:
                raise InputError(f"{key}: `task: {file.task}` has no use for it. Remove it.")
        return {**self.defaults, **given}

    def load(self, campaign: Campaign, file: CampaignFile) -> None:
        """Store the bots and all that the file points to. A second launch calls this again."""
        load_contexts_and_replies(campaign, file)

    def examples(self, file: CampaignFile, rules: Rules) -> Iterable[Item]:
        return reply_examples(file, rules)

    @abstractmethod
    def items(self, campaign: Campaign) -> Iterable[Item]:
        """Yield the work, unsaved, once the bots have replied. The same material gives the same keys."""

    def labels_per_item(self, rules: Rules) -> int:
        return rules.raters_per_item

    def limit_places(self, campaign: Campaign) -> None:  # noqa: B027
        """Called when places have been recounted, to close any that are not wanted after all."""

    # Workers

    def take_reply(self, job: Job, reply: Reply) -> None:
        job.bot.replies.create(context_id=job.context_id, **vars(reply))

    def take_failure(self, job: Job) -> None:  # noqa: B027
        """Called when a job has failed for good."""

    # Raters

    def screening_questions(self, rules: Rules) -> Sequence[Question]:
        return rules.questions

    def notices(self, campaign: Campaign) -> list[str]:
        """What raters are told before they consent."""
        return campaign.notices

    def is_ready(self, campaign: Campaign) -> bool:
        """Whether a rater can start on an item now. If not, they get the pause page."""
        return True

    def waiting_assignment(self, rater: Rater) -> Assignment | None:
        """Return the assignment in which the rater is waiting for a bot. Called without the lock."""
        return None

    def catch_up(self, rater: Rater) -> None:  # noqa: B027
        """Called before a rater's page is chosen, to act on any deadline that has passed."""

    def begin(self, assignment: Assignment) -> None:  # noqa: B027
        """Called when an item has been leased."""

    def show(self, assignment: Assignment) -> dict[str, Any]:
        """Return what the page needs, which must not reveal the bot."""
        done = assignment.judgements.values_list("question", "answer") if assignment.ended_at else ()
        questions = assignment.rater.campaign.rules.questions
        return {"content": assignment.item.content, "questions": questions, "answers": dict(done)}

    def submit(self, assignment: Assignment, form: Mapping[str, str]) -> None:
        record_answers(assignment, clean_answers(assignment.rater.campaign.rules.questions, form))
        complete(assignment)

    def correct(self, assignment: Assignment, form: Mapping[str, str]) -> None:
        replace_answers(assignment, clean_answers(assignment.rater.campaign.rules.questions, form))

    def abandon(self, assignment: Assignment) -> None:  # noqa: B027
        """Called when unfinished work has been taken back; its state says why."""

    def work_done(self, rater: Rater) -> Fraction:
        """Return the number of items for which a rater is paid if their part ends now."""
        return Fraction(rater.submitted)

    # Results

    @abstractmethod
    def subjects(self, items: Sequence[Item], bot_names: Mapping[int, str]) -> Iterable[Subject]:
        """Yield what can be labelled in these items: one subject for each bot that a label speaks for."""

    def tables(self) -> Mapping[str, Callable[[Campaign], Table]]:
        """Further CSV files: by name, the function that reads each."""
        return {}

    def notes(self, campaign: Campaign) -> Iterable[str]:
        """Sentences for whoever launches the campaign or reads its results."""
        return ()

    def counts(self, campaign: Campaign) -> dict[str, Any]:
        """Further JSON values for the `campaign` part of the results."""
        return {}
