"""Run the speed benchmarks one after another, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = ("labelling", "commands", "chat", "console", "statistics", "decoding", "training")

failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
