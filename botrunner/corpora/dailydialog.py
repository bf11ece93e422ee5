"""DailyDialog (Li et al., 2017): one dialogue per line, each turn ending in `__eou__`."""

import re
from collections.abc import Iterable

from botrunner.corpora.threads import Thread, dialogue, hold_out

END_OF_TURN = "__eou__"


def parse_dailydialog(lines: Iterable[str]) -> list[Thread]:
    return hold_out(dialogue(filter(None, map(close_up, line.split(END_OF_TURN)))) for line in lines)


def close_up(turn: str) -> str:
    """Undo the corpus's spacing, which no rater would type: "I ’ ll go , then ." is "I'll go, then."."""
    turn = re.sub(r" ?[’'] ?(?=(?:s|t|d|m|ll|re|ve|clock)\b)", "'", " ".join(turn.split()))
    turn = re.sub(r" (?=[.,?!;:%)])|(?<=[($]) ", "", turn)
    return re.sub(r"(?<=[a-z]{2}[.?!])(?=[A-Z])", " ", turn)
