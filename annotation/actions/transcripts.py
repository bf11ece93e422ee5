"""Gathering finished conversations from a file or an earlier campaign. A second launch adds new ones."""

import random
from collections.abc import Iterator
from pathlib import Path

from annotation.actions.authors import keys_of_excluded_chats
from annotation.actions.material import FROZEN, item_key, store_bot
from annotation.actions.rounds import assign_rounds
from annotation.actions.sources import source_campaign
from annotation.actions.storage import create_rows
from annotation.campaign_file import MAX_BOTS, CampaignFile
from annotation.models import Campaign, Transcript
from annotation.reports.chats import conversations_of, is_scored
from botrunner.errors import InputError
from botrunner.readers import read_transcripts
from botrunner.tables import read_lines

CHATS_AT_ONCE = 2_000
MAX_TURNS = 1_000
MAX_BOT_NAME = 200


def source_has_chats(file: CampaignFile) -> bool:
    """Whether `source` holds whole conversations, as against single replies."""
    if earlier := source_campaign(file):
        return earlier.task.is_live or earlier.transcripts.exists()
    if not file.source_file:
        return False
    suffixes = {suffix.lower() for suffix in file.source_file.suffixes}
    if suffixes & {".json", ".jsonl", ".ndjson"}:
        return any('"messages"' in line.lower() for line in read_lines(file.source_file))
    return not suffixes & {".csv", ".tsv", ".xlsx"}


def load_transcripts(campaign: Campaign, file: CampaignFile, *, in_rounds: bool = False) -> None:
    """`in_rounds` is for chats that are to be compared."""
    if file.source_file:
        found = list(_from_file(file.source_file))
    elif earlier := source_campaign(file):
        found = list(transcripts_of(earlier))
    if not found:
        raise InputError(f"source: {file.source} has no finished chats yet. Launch this when it has.")
    names = list(dict.fromkeys(name for transcript in found for name in transcript.bot_names))
    if len(names) > MAX_BOTS or max(map(len, names)) > MAX_BOT_NAME:
        raise InputError(
            f"source: {file.source} may name {MAX_BOTS} bots, of up to {MAX_BOT_NAME} characters each. "
            "Check the names of its speakers."
        )
    if in_rounds and (mixed := [chat.name for chat in found if len(chat.bot_names) > 1]):
        raise InputError(f"source: {mixed[0]!r} is between two bots, so it speaks for neither. Remove it.")
    for name in names:
        store_bot(campaign, name)

    stored = dict(campaign.transcripts.values_list("name", "key"))
    if changed := [chat.name for chat in found if stored.get(chat.name, chat.key) != chat.key]:
        raise InputError(f"The conversation {changed[0]!r} differs from the stored one of that id. {FROZEN}")
    new = [transcript for transcript in found if transcript.name not in stored]
    random.shuffle(new)  # they are dealt in this order
    for transcript in new:
        transcript.pk, transcript.campaign, transcript.round = None, campaign, None
    if in_rounds:
        assign_rounds(campaign.transcripts.all(), new)
    create_rows(campaign, new)


def _from_file(path: Path) -> Iterator[Transcript]:
    for read in read_transcripts(path):
        if len(read.turns) > MAX_TURNS:
            raise InputError(
                f"{path}: {read.id!r} has over {MAX_TURNS:,} turns. Divide it into conversations."
            )
        turns = [vars(turn) for turn in read.turns]
        yield Transcript(name=read.id, key=item_key(read.id, turns), turns=turns)


def transcripts_of(earlier: Campaign) -> Iterator[Transcript]:
    taken = list(earlier.transcripts.all())
    left_out = keys_of_excluded_chats({chat.author for chat in taken})
    yield from (chat for chat in taken if chat.key not in left_out)
    for chat in conversations_of(earlier).prefetch_related("turns").iterator(CHATS_AT_ONCE):
        if is_scored(chat):
            turns = [
                {
                    "speaker": turn.speaker,
                    "text": turn.text,
                    "bot": chat.bot.name if turn.is_reply else None,
                    "ending": turn.ending if turn.is_reply else "",
                }
                for turn in chat.turns.all()
            ]
            named = any(turn.self_named for turn in chat.turns.all())
            author = chat.assignment.rater.person
            yield Transcript(name=chat.key, key=chat.key, turns=turns, author=author, self_named=named)
