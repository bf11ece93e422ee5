from annotation.models.aliases import Alias
from annotation.models.assignments import Assignment, Ineligibility, Item, Judgement, Revision
from annotation.models.campaigns import AuditEntry, Bot, Campaign, Context, Reply
from annotation.models.conversations import Conversation, Transcript, Turn
from annotation.models.jobs import Computation, Job, Worker
from annotation.models.payments import Payment, Study
from annotation.models.raters import FlagReview, PersonKey, Rater, ScreeningAnswer
from annotation.models.researchers import ApiToken, Launch, RegisteredBot
from annotation.models.snapshots import Snapshot, SnapshotFile
from annotation.models.stopping import Ranking, StoredPlan

__all__ = [
    "Alias",
    "ApiToken",
    "Assignment",
    "AuditEntry",
    "Bot",
    "Campaign",
    "Computation",
    "Context",
    "Conversation",
    "FlagReview",
    "Ineligibility",
    "Item",
    "Job",
    "Judgement",
    "Launch",
    "Payment",
    "PersonKey",
    "Ranking",
    "Rater",
    "RegisteredBot",
    "Reply",
    "Revision",
    "ScreeningAnswer",
    "Snapshot",
    "SnapshotFile",
    "StoredPlan",
    "Study",
    "Transcript",
    "Turn",
    "Worker",
]
