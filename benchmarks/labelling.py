"""Labels a second over HTTP, beside Potato. A label is one rater's answers to one reply."""

import asyncio
import random
import statistics
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import psutil

from annotation.planning.rehearsal.tab import new_tab
from benchmarks import potato
from benchmarks.sites import fill, ready_replies, run_parts, scratch_site, write_ready_campaign

SECONDS = 10
ITEMS_PER_RATER = 1_000
ANSWERS = {"sensible": "yes", "specific": "no"}


@asynccontextmanager
async def at_first_item(link, number):
    async with new_tab(link) as tab:
        await tab.press("consent")
        await tab.press("start")
        yield tab


async def label(enter, raters, seconds=SECONDS, pause=0):
    """Return the labels a second, and how long each took. Any error ends the run."""
    waits = []

    async def work(tab):
        await asyncio.sleep(random.uniform(0, pause))
        while tab.has_questions and (began := time.perf_counter()) < start + seconds:
            await tab.answer(ANSWERS)
            waits.append(time.perf_counter() - began)
            await asyncio.sleep(max(0, min(pause - waits[-1], start + seconds - time.perf_counter())))

    async with AsyncExitStack() as stack:
        tabs = [await stack.enter_async_context(enter(number)) for number in range(raters)]
        start = time.perf_counter()
        await asyncio.gather(*map(work, tabs))
        return len(waits) / (time.perf_counter() - start), waits


def product(raters, copies=1, done=0.0, **pace):
    with scratch_site() as site:
        link = site.serve().launch(
            write_ready_campaign(site.folder, copies=copies, items_per_rater=ITEMS_PER_RATER)
        )
        if done:
            fill(site, done)
        rate, waits = asyncio.run(label(partial(at_first_item, link), raters, **pace))
        web = [
            child
            for child in psutil.Process(site.server.pid).children(True)
            if "worker" not in child.cmdline()
        ]
        return rate, waits, max(process.memory_info().rss for process in web) / 1e6


def peer(raters):
    contexts, replies = ready_replies(bots=5)
    texts = ["\n".join([*contexts[key], text]) for own in replies.values() for key, text in own.items()]
    with tempfile.TemporaryDirectory() as folder, potato.serving(Path(folder), texts, 100) as url:
        return asyncio.run(label(partial(potato.at_first_item, url), raters))[0]


def beside_potato():
    for raters in (20, 100):
        (ours, _, megabytes), theirs = product(raters), peer(raters)
        print(
            f"{raters} raters, 7,385 items: {ours:.0f} labels/s; Potato {potato.VERSION} {theirs:.1f}; "
            f"{ours / theirs:.1f}× (target 15×). Largest web process {megabytes:.0f} MB (target 150)"
        )


def at_scale():
    usual = product(20, seconds=3)[0]
    for name, case in {"10× the items": {"copies": 10}, "95% complete": {"done": 0.95}}.items():
        rate = product(20, seconds=3, **case)[0]
        print(f"{name}: {rate:.0f} labels/s, {rate / usual:.0%} of {usual:.0f} (target 80%)")


def crowd():
    _, waits, _ = product(1_000, seconds=30, pause=10)
    cuts = statistics.quantiles(waits, n=100)
    print(
        f"1,000 raters, each answering every 10 s: median {1000 * cuts[49]:.0f} ms, "
        f"99th percentile {1000 * cuts[98]:.0f} ms (target 300) over {len(waits):,} labels"
    )


PARTS = {"potato": beside_potato, "scale": at_scale, "crowd": crowd}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
