"""Finished conversations: JSON Lines, or the plain text of Google's Meena release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from botrunner.errors import InputError
from botrunner.files.messages import parse_messages
from botrunner.files.tables import holds_json, name_key, parse_json_lines, read_text, split_lines

HEADING = re.compile(r"[^:]{0,60}\bconversation\s+\d+:?", re.IGNORECASE)
TURN = re.compile(r"([^:]{1,40}):(.*)")
PERSON = re.compile(r"(human|user)\s*\d*", re.IGNORECASE)
GREETING = re.compile(r"hi[!.]?", re.IGNORECASE)
HUMAN_BASELINE = "human"


@dataclass(frozen=True)
class TranscriptTurn:
    speaker: str  # as the file names them, so not for raters' eyes
    text: str
    bot: str | None  # whose score this turn counts for; None if it is not to be judged


@dataclass(frozen=True)
class Transcript:
    id: str
    turns: tuple[TranscriptTurn, ...]


class _Draft(NamedTuple):
    row_number: int
    heading: str
    turns: list[tuple[str, str]]  # speaker and text


def read_transcripts(path: Path | str) -> list[Transcript]:
    """Return a file's conversations. An opening turn answers nothing, so it is never judged."""
    path = Path(path)
    text = read_text(path)
    rows: dict[str, int] = {}
    transcripts = []
    for number, transcript in (_from_json if holds_json(text) else _from_plain_text)(text, path):
        if rows.setdefault(transcript.id, number) != number:
            raise InputError(
                f"{path}, rows {rows[transcript.id]} and {number}: both conversations are named "
                f"{transcript.id!r}. Remove or rename one."
            )
        if not any(turn.bot for turn in transcript.turns):
            raise InputError(f"{path}, row {number}: this conversation has no reply to judge. Remove it.")
        transcripts.append(transcript)
    if not transcripts:
        raise InputError(
            f"{path} has no conversations. Give JSON Lines `messages`, or “Speaker: text” lines."
        )
    return transcripts


def _from_json(text: str, path: Path) -> Iterator[tuple[int, Transcript]]:
    spellings: dict[str, str] = {}
    for number, record in parse_json_lines(text, path):
        place = f"{path}, row {number}"
        name, bot = record.get("id") or str(number), record.get("bot") or path.name.partition(".")[0]
        if not isinstance(name, str) or not isinstance(bot, str):
            raise InputError(f"{place}: `id` and `bot` must be text.")
        bot = spellings.setdefault(name_key(bot), bot.strip())
        turns = tuple(
            TranscriptTurn(role, said, bot if position and role == "assistant" else None)
            for position, (role, said) in enumerate(parse_messages(record.get("messages"), place))
        )
        yield number, Transcript(name.strip(), turns)


def _from_plain_text(text: str, path: Path) -> Iterator[tuple[int, Transcript]]:
    for count, (number, heading, lines) in enumerate(_drafts(text, path), start=1):
        speakers = {speaker.lower(): speaker for speaker, _ in reversed(lines)}
        if len(speakers) > 2:
            raise InputError(
                f"{path}, row {number}: this conversation has more than two speakers "
                f"({', '.join(map(repr, list(speakers.values())[:5]))}). Keep each turn on one line."
            )
        bots = {key: key for key in speakers if not PERSON.fullmatch(key)}
        judged = bots or dict.fromkeys(speakers, HUMAN_BASELINE)
        turns = tuple(
            TranscriptTurn(speakers[speaker.lower()], said, judged.get(speaker.lower()) if position else None)
            for position, (speaker, said) in enumerate(lines)
        )
        yield number, Transcript(heading or str(count), turns)


def _drafts(text: str, path: Path) -> list[_Draft]:
    """Divide a file at its headings or, if it has none, at its blank lines."""
    lines = [line.strip() for line in split_lines(text)]
    headed = any(map(HEADING.fullmatch, lines))
    drafts: list[_Draft] = []
    for number, line in enumerate(lines, start=1):
        if HEADING.fullmatch(line):
            drafts.append(_Draft(number, line.rstrip(":"), []))
        elif line and (drafts or not headed):  # what stands above the first heading is a title
            speaker, said = _parse_turn(line, f"{path}, row {number}")
            if not headed and (not drafts or not lines[number - 2]):
                drafts.append(_Draft(number, "", []))
            # Greetings show that chats run together, but not every place where one ends.
            if not headed and len(drafts[-1].turns) > 2 and GREETING.fullmatch(said):
                raise InputError(
                    f"{path}, row {number}: another conversation seems to begin here. "
                    "Put a heading, such as “Human Conversation 2”, above each conversation."
                )
            drafts[-1].turns.append((speaker, said))
    return drafts


def _parse_turn(line: str, place: str) -> tuple[str, str]:
    match = TURN.fullmatch(line)
    if not match or not match[2].strip():
        raise InputError(f"{place}: expected “Speaker: text” or a heading such as “Meena Conversation 1”.")
    return match[1].strip(), match[2].strip()
