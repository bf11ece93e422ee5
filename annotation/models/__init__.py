from annotation.models.assignments import Assignment, Bar, Item, Judgement, Revision
from annotation.models.campaigns import AuditEntry, Bot, Campaign, Context, Reply
from annotation.models.conversations import Conversation, Turn
from annotation.models.jobs import Job, Worker
from annotation.models.raters import Rater, ScreeningAnswer

__all__ = [
    "Assignment",
    "AuditEntry",
    "Bar",
    "Bot",
    "Campaign",
    "Context",
    "Conversation",
    "Item",
    "Job",
    "Judgement",
    "Rater",
    "Reply",
    "Revision",
    "ScreeningAnswer",
    "Turn",
    "Worker",
]
