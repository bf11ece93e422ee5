"""Text with one utterance per line. A blank line ends a dialogue."""

from collections.abc import Sequence
from itertools import groupby

from botrunner.corpora.threads import LONGEST_BLOCK, Thread, block_size, dialogue, hold_out


def parse_utterances(lines: Sequence[str]) -> list[Thread]:
    runs = [list(run) for spoken, run in groupby(map(str.strip, lines), key=bool) if spoken]
    turns = [turn for run in runs for turn in run]
    double_spaced = sum(len(run) == 1 for run in runs) > len(turns) / 2
    runs = [turns] if double_spaced else [run for run in runs if len(run) > 1]
    # A long run is many conversations with no mark between them. Its blocks overlap, to lose no pair.
    size = block_size(len(turns)) if len(runs) == 1 else LONGEST_BLOCK
    blocks = (run[start : start + size + 1] for run in runs for start in range(0, len(run), size))
    return hold_out(map(dialogue, blocks))
