from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import FileCommand
from botrunner.errors import InputError

PICTURES = (".png", ".svg", ".pdf")


class Command(FileCommand):
    help = "Have a GRU bot answer a message, and draw what it attended to."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("checkpoint", type=Path, help="a folder written by `evalsite train gru`")
        parser.add_argument("message")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=", ".join(PICTURES))

    def handle(self, *args: Any, checkpoint: Path, message: str, out: Path, **options: Any) -> None:
        if out.suffix.lower() not in PICTURES:
            raise InputError(f"{out} is not a picture's name. End it in one of: {', '.join(PICTURES)}.")

        from botrunner.backends.trained import load_model
        from botrunner.families.attention_map import plot_attention, trace_attention

        attention = trace_attention(load_model(checkpoint, "gru"), message)
        plot_attention(attention, out)
        self.stdout.write(attention.reply)
