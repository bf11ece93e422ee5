"""One training run, from the user's options to `metrics.json`."""

import time
from argparse import Namespace
from typing import Any

from accelerate.utils import set_seed

from botrunner.errors import memory_explained
from botrunner.families import find_family
from botrunner.training import checkpoint
from botrunner.training.engine import start_accelerator
from botrunner.training.run import Run


def train(run: Run, options: Namespace) -> dict[str, Any] | None:
    """Train a family's model and return its metrics; with several processes, only the first gets them."""
    accelerator = start_accelerator(run.mixed_precision)
    checkpoint.check_run(run)
    # No process may write to the folder while another is still checking that it is empty.
    accelerator.wait_for_everyone()
    set_seed(run.seed)
    with memory_explained("Lower --batch-size, or choose a smaller --preset or model."):
        figures = find_family(run.family).train(run, options)
    accelerator.end_training()
    if not accelerator.is_main_process:
        return None
    times = {"minutes": run.seconds_spent / 60, "processor_minutes": time.process_time() / 60}
    if (run.out / checkpoint.METRICS).exists():  # from the run that this one resumed
        earlier = checkpoint.read_json(run.out / checkpoint.METRICS)
        times = {name: minutes + earlier.get(name, 0) for name, minutes in times.items()}
    metrics = {"family": run.family, "preset": run.preset, **times, **figures}
    with checkpoint.staged(run.out) as scratch:
        checkpoint.write_json(scratch / checkpoint.METRICS, metrics)
    return metrics
