"""Contexts, replies and transcripts, from the files that researchers bring."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from botrunner.errors import InputError
from botrunner.files.messages import parse_messages
from botrunner.files.tables import Table, parse_json, read_table
from botrunner.protocol import Reply
from botrunner.reasoning import split_reasoning

MAX_ID_LENGTH = 200
TURN_COLUMN = re.compile(r"turn_?(\d{1,4})")


def read_contexts(path: Path | str) -> dict[str, tuple[str, ...]]:
    """Return each context's turns by its id, in the file's order."""
    table = read_table(
        path,
        ["id", ("turn1", "turn_1", "turns", "messages")],
        "Contexts need the columns id, turn1, turn2, …, or in JSON Lines `id` and `turns` or `messages`.",
    )
    contexts = {}
    rows = zip(_ids(table), table.records("turns", "messages", *_turn_columns(table)), strict=True)
    for context_id, (number, (turns, messages, *cells)) in rows:
        place = f"{table.path}, row {number}"
        contexts[context_id] = _checked_turns(_listed_turns(turns, messages, place) or cells, place)
    if not contexts:
        raise InputError(f"{table.path} has no contexts. Add a row for each below the header.")
    return contexts


def read_replies(path: Path | str) -> dict[str, Reply]:
    """Return each reply by its context's id. A blank reply is a gap, and is left out."""
    table = read_table(path, ["id", "reply"], "Replies need the columns id and reply.")
    replies = {key: reply for key, reply in zip(_ids(table), replies_by_row(table), strict=True) if reply}
    if not replies:
        raise InputError(f"{table.path} has no replies. Fill in the column “reply”.")
    return replies


def replies_by_row(table: Table) -> Iterator[Reply | None]:
    """Each row's reply, with its reasoning set apart. A row that holds no answer has none."""
    for _, (text, reasoning, ending) in table.records("reply", "reasoning", "ending"):
        if not reasoning:
            reasoning, text = split_reasoning(text, cut_off=ending == "length")
        yield Reply(text, {}, reasoning, "length" if ending == "length" else "stop") if text else None


def _ids(table: Table) -> Iterable[str]:
    rows: dict[str, int] = {}
    for number, (name,) in table.records("id"):
        if not 0 < len(name) <= MAX_ID_LENGTH:
            raise table.error(number, f"give this row an id, of at most {MAX_ID_LENGTH} characters.")
        if rows.setdefault(name, number) != number:
            raise InputError(
                f"{table.path}, rows {rows[name]} and {number}: both have the id {name!r}. "
                "Remove one, or give it another id."
            )
    return rows


def _turn_columns(table: Table) -> list[str]:
    numbered = sorted(
        (int(match[1]), match[0]) for match in map(TURN_COLUMN.fullmatch, table.columns) if match
    )
    if [number for number, _ in numbered] != list(range(1, len(numbered) + 1)):
        found = ", ".join(name for _, name in numbered)
        raise InputError(f"{table.path} has the columns {found}. Number them from turn1, each number once.")
    return [name for _, name in numbered]


def _listed_turns(turns: str, messages: str, place: str) -> list[str]:
    if messages:
        return [text for _, text in parse_messages(parse_json(messages, place), place)]
    if not turns.startswith("["):
        return []  # in a table, a column of this name may hold the number of turns
    texts = parse_json(turns, place)
    if not all(isinstance(text, str | None) for text in texts):
        raise InputError(f'{place}: `turns` must be a list of texts, such as ["Hi!", "How are you?"].')
    return [(text or "").strip() for text in texts]


def _checked_turns(cells: list[str], place: str) -> tuple[str, ...]:
    turns = tuple(filter(None, cells))
    if not turns:
        raise InputError(f"{place}: this context has no turns. Fill in turn1 (or list them), or remove it.")
    if not all(cells[: len(turns)]):
        raise InputError(f"{place}: turn {cells.index('') + 1} is empty, but a later one is not. Fill it in.")
    return turns
