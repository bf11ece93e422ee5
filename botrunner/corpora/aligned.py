"""Two line-aligned files, NAME.enc with prompts and NAME.dec with their replies."""

from pathlib import Path

from botrunner.corpora.cornell import tidy_line
from botrunner.corpora.threads import Message, Thread, block_size, hold_out
from botrunner.errors import InputError
from botrunner.files.tables import read_lines


def read_aligned(prompts_path: Path, replies_path: Path) -> list[Thread]:
    """Neighbouring pairs often come from one conversation, so they are split in contiguous blocks."""
    prompts, replies = read_without_blank_end(prompts_path), read_without_blank_end(replies_path)
    if len(prompts) != len(replies):
        raise InputError(
            f"{prompts_path} has {len(prompts):,} lines and {replies_path} has {len(replies):,}. "
            "Each line of the first needs its reply on the same line of the second."
        )
    size = block_size(len(prompts))
    return hold_out(
        block(prompts[start : start + size], replies[start : start + size])
        for start in range(0, len(prompts), size)
    )


def read_without_blank_end(path: Path) -> list[str]:
    lines = [tidy_line(line) for line in read_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def block(prompts: list[str], replies: list[str]) -> Thread:
    messages: list[Message] = []
    for prompt, reply in zip(prompts, replies, strict=True):
        messages += [Message(prompt), Message(reply, parent=len(messages))]
    return Thread(tuple(messages))
