from annotation.models.aliases import Alias
from annotation.models.assignments import Assignment, Bar, Item, Judgement, Revision
from annotation.models.campaigns import AuditEntry, Bot, Campaign, Context, Reply
from annotation.models.conversations import Conversation, Transcript, Turn
from annotation.models.jobs import Job, Preparation, Worker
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
    "Bar",
    "Bot",
    "Campaign",
    "Context",
    "Conversation",
    "FlagReview",
    "Item",
    "Job",
    "Judgement",
    "Launch",
    "Payment",
    "PersonKey",
    "Preparation",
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
