"""Gathering a campaign's contexts and ready-made replies from files and from earlier campaigns."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from annotation.campaigns.authors import excluded_writers
from annotation.campaigns.stimuli import store_bot, store_contexts, store_replies, stored_contexts
from annotation.models import Campaign, Reply
from annotation.spec.campaign_file import CampaignFile
from botrunner import protocol
from botrunner.errors import InputError
from botrunner.files.readers import read_replies, replies_by_row
from botrunner.files.tables import read_table
from botrunner.registry import RepliesSettings

RepliesByBot = dict[str, dict[str, Reply]]


def source_campaign(file: CampaignFile) -> Campaign | None:
    """Return the earlier campaign that `source` names; None if it names a file, or nothing."""
    if not file.source or file.source_file:
        return None
    if not (campaign := Campaign.objects.filter(name=file.source).exclude(name=file.name).first()):
        raise InputError(
            f"source: {file.source} is neither a file nor an earlier campaign. Check its spelling."
        )
    if campaign.rules.simulated and not file.simulated:
        raise InputError(f"source: {file.source} is simulated, and this campaign is not. Use a real one.")
    return campaign


def usable_replies(campaign: Campaign) -> QuerySet[Reply]:
    """The campaign's replies to its contexts, without those that an excluded rater wrote."""
    excluded = campaign.raters.exclude(exclusion_reason="").values("person")
    return Reply.objects.filter(context__campaign=campaign).exclude(author__in=excluded)


def load_contexts_and_replies(campaign: Campaign, file: CampaignFile) -> None:
    earlier = source_campaign(file)
    contexts = stored_contexts(earlier) if earlier and not file.contexts else file.read_contexts()
    store_contexts(campaign, contexts)

    sourced: RepliesByBot = {}
    if earlier:
        sourced = _replies_of_campaign(earlier, contexts)
    elif file.source_file:
        sourced = _replies_of_table(file.source_file, contexts)
    for name, replies in sourced.items():
        store_replies(store_bot(campaign, name), replies)
    for name, settings in file.bots.items():
        bot = store_bot(campaign, name, settings)
        if isinstance(settings, RepliesSettings):
            store_replies(bot, _replies_of_file(settings, contexts))


def _replies_of_file(settings: RepliesSettings, context_keys: Collection[str]) -> dict[str, Reply]:
    replies = read_replies(settings.file)
    unknown = [key for key in replies if key not in context_keys]
    # A file for more contexts than are used is fine; an unknown id beside a gap is likely a slip.
    if unknown and len(replies) - len(unknown) < len(context_keys):
        raise InputError(
            f"{settings.file}: the id {unknown[0]!r} is not among the contexts, whose ids look like "
            f"{next(iter(context_keys))!r}. Correct or remove that row, or check `contexts`."
        )
    record = settings.for_record()
    return {key: _ready(reply, record) for key, reply in replies.items() if key in context_keys}


def _replies_of_table(path: Path, context_keys: Collection[str]) -> RepliesByBot:
    table = read_table(
        path, needed=["id", "bot", "reply"], advice="A source of replies has id, bot and reply."
    )
    replies: RepliesByBot = defaultdict(dict)
    for (row, (key, bot)), reply in zip(table.records("id", "bot"), replies_by_row(table), strict=True):
        if key not in context_keys:
            raise table.error(
                row, f"the id {key!r} is not among the contexts. Correct it, or check `contexts`"
            )
        if not 0 < len(bot) <= 200 or key in replies[bot]:
            raise table.error(row, "each row needs a bot's name, and each bot has one row for an id")
        if reply:
            replies[bot][key] = _ready(reply, {"file": str(path)})
    if not any(replies.values()):
        raise InputError(f"{path} has no replies. Fill in the column “reply”.")
    return replies


def _ready(reply: protocol.Reply, settings: dict[str, Any]) -> Reply:
    return Reply(**vars(reply) | {"settings": settings})


def _replies_of_campaign(earlier: Campaign, contexts: dict[str, tuple[str, ...]]) -> RepliesByBot:
    replies: RepliesByBot = defaultdict(dict)
    usable = usable_replies(earlier).select_related("bot", "context").order_by("bot")
    excluded = excluded_writers({reply.author for reply in usable})
    for reply in usable:
        if (reply.author, reply.settings.get("written_in")) in excluded:
            continue
        if reply.context and list(contexts.get(reply.context.key, ())) == reply.context.turns:
            replies[reply.bot.name][reply.context.key] = reply
    if not replies:
        raise InputError(f"source: {earlier.name} has no replies to these contexts yet.")
    return replies
