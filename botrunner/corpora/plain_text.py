"""Text with one utterance per line. A blank line ends a dialogue."""

from collections.abc import Sequence
from itertools import groupby

from botrunner.corpora.threads import Thread, block_size, dialogue, hold_out


def parse_utterances(lines: Sequence[str]) -> list[Thread]:
    runs = [list(run) for spoken, run in groupby(map(str.strip, lines), key=bool) if spoken]
    if sum(len(run) > 1 for run in runs) > 1:
        return hold_out(map(dialogue, runs))
    # Nothing marks where conversations end: the file is one stream, perhaps with double spacing.
    turns = max(runs, key=len) if any(len(run) > 1 for run in runs) else [run[0] for run in runs]
    size = block_size(len(turns))
    return hold_out(dialogue(turns[start : start + size + 1]) for start in range(0, len(turns), size))
