"""Which column of a ratings file holds what."""

from collections.abc import Mapping
from pathlib import Path

from botrunner.errors import InputError
from botrunner.files.tables import Table, column_name, read_table

# The names that other tools use, in groups. A group counts only if the file has no name from an earlier one.
ALIASES: dict[str, tuple[tuple[str, ...], ...]] = {
    "item": (("item_id", "itemid", "hitid", "hit_id"), ("task", "task_id", "reply_id"), ("id",)),
    "context": (("context_id", "conversation", "conversation_id", "dialogue_id", "input.context_id"),),
    "bot": (("system", "model", "bot_name", "input.bot", "input.system", "input.model"),),
    "rater": (
        ("rater_id", "raterid", "worker", "worker_id", "workerid", "annotator", "annotator_id"),
        ("participant", "participant_id", "prolific_pid", "judge", "coder"),
    ),
    "question": (("criterion", "aspect", "dimension"),),
    "answer": (("label", "rating", "score", "value"),),
    "seconds": (("worktimeinseconds",),),
    "position": (("turn", "turn_number"),),
    "reply": (("response", "input.reply", "input.response"),),
    "prompt": (("history", "context_text", "input.prompt"),),
}
NAMES = ("item", "context", "bot", "opponent", "rater", "judgement")
NUMBERS = (
    *("position", "context_turns", "seconds", "wanted", "look", "looks"),
    *("cell_share", "question_number", "rating_round"),
)
FLAGS = ("in_full", "simulated", "flagged", "self_named", "leaked", "correct", "simulated_xe", "simulated_x")
WORDS = ("shown", "campaign_stage", "chat_ending", "left_out")
DETAILS = (*NAMES, *NUMBERS, *FLAGS, *WORDS, "reply", "prompt")
ABOUT_ANSWERS = ("question", "answer", "scale", "choices")
ROLES = (*DETAILS, *ABOUT_ANSWERS)
# Without `shown`, a column named "correct" is more likely a question.
ONLY_WITH_SHOWN = ("leaked", "correct", "cell_share", "simulated_xe", "simulated_x")


def names_for(role: str) -> tuple[str, ...]:
    return (role, *(name for group in ALIASES.get(role, ()) for name in group))


def open_ratings(path: Path | str, mapped: Mapping[str, str]) -> Table:
    """Read a table that has every column in `mapped`, and one that tells its items apart."""
    needed: list[str | tuple[str, ...]] = [column_name(column) for column in mapped.values() if column]
    if not (mapped.get("item") or mapped.get("context")):
        needed.append((*names_for("item"), *names_for("context")))
    return read_table(path, needed, "Name the right column with --column, as in --column item=HITId.")


def assign_roles(table: Table, mapped: Mapping[str, str], roles: tuple[str, ...] = ROLES) -> dict[str, str]:
    """Return the column of each role that the table fills: the one mapped, or one with a usual name."""
    assigned = {role: column_name(column) for role, column in mapped.items() if role in roles}
    free = set(table.columns) - {column_name(column) for column in mapped.values()}
    for role in roles:
        applies = role not in ONLY_WITH_SHOWN or "shown" in free or assigned.get("shown")
        if role not in assigned and applies:
            assigned[role] = _find(table, role, free)
    return {role: column for role, column in assigned.items() if column}


def _find(table: Table, role: str, free: set[str]) -> str:
    for group in ((role,), *ALIASES.get(role, ())):
        found = [name for name in group if name in free]
        if len(found) > 1:
            raise InputError(
                f"{table.path}: either “{found[0]}” or “{found[1]}” could hold the {role}. "
                f"Choose one, as in --column {role}={found[0]}."
            )
        if found:
            return found[0]
    return ""
