"""From sending a message to having the reply, with an instant bot and 100 open chats.

Simulated tabs make the requests that the page's script makes, at the same moments. One chat in real Chromium
runs beside them, timed from the Enter key to the reply being on the page.
"""

import argparse
import asyncio
import random
import shutil
import statistics
import time
from contextlib import AsyncExitStack

from playwright.async_api import async_playwright

from annotation.planning.rehearsal.tab import new_tab
from benchmarks.sites import scratch_site

SECONDS_BETWEEN_MESSAGES = 10
TARGET_MS = 250
CAMPAIGN = """
name: bench
task: chat
simulated: true
chats_per_bot: 10000
turns: [14, 200]
bots: {instant: {backend: generic}}
"""
TIME_REPLIES = """
let sentAt;
window.waits = [];
document.addEventListener("keydown", (event) => event.key === "Enter" && (sentAt = performance.now()), true);
document.addEventListener("shown", () => {
  if (document.querySelector("#page .judged")) waits.push((performance.now() - sentAt) / 1000);
});
"""


async def exchange(tab):
    """Send a message, and return how long the reply took."""
    began = time.perf_counter()
    await tab.send('name="message"', {"message": "What have you been reading?"})
    shown = time.perf_counter()
    while not tab.has_questions:
        await asyncio.sleep(min(max((time.perf_counter() - shown) / 6, 0.025), 0.5))  # as in page.js
        await tab.refresh()
    return time.perf_counter() - began


async def chat_in_tab(tab, until):
    waits = []
    await asyncio.sleep(random.uniform(0, SECONDS_BETWEEN_MESSAGES))
    while time.perf_counter() < until:
        waits.append(await exchange(tab))
        reading = random.uniform(2, 5)
        await asyncio.sleep(reading)
        await tab.answer({"sensible": "yes", "specific": "no"})
        await asyncio.sleep(min(SECONDS_BETWEEN_MESSAGES - reading - waits[-1], until - time.perf_counter()))
    return waits


async def open_in_chromium(stack, link):
    playwright = await stack.enter_async_context(async_playwright())
    page = await (await playwright.chromium.launch(executable_path=shutil.which("chromium"))).new_page()
    await page.add_init_script(TIME_REPLIES)
    await page.goto(link)
    for name in ("I agree", "Start"):
        await page.get_by_role("button", name=name).click()
    return page


async def chat_in_chromium(page, until):
    while time.perf_counter() < until:
        await page.fill("[name=message]", "What have you been reading?")
        await asyncio.sleep(1)
        await page.keyboard.press("Enter")
        await asyncio.sleep(1)
        await page.click("[name=sensible][value=no]")
    return await page.evaluate("waits")


async def run(link, chats, seconds):
    async with AsyncExitStack() as stack:
        page = await open_in_chromium(stack, link)
        tabs = [await stack.enter_async_context(new_tab(link)) for _ in range(chats)]
        for tab in tabs:
            await tab.press("consent")
            await tab.press("start")
        until = time.perf_counter() + seconds
        real, *simulated = await asyncio.gather(
            chat_in_chromium(page, until), *(chat_in_tab(tab, until) for tab in tabs)
        )
    return {f"{chats} simulated tabs": [wait for waits in simulated for wait in waits], "Chromium": real}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    with scratch_site() as site:
        (site.folder / "bench.yaml").write_text(CAMPAIGN)
        link = site.serve().launch(site.folder / "bench.yaml")
        timed = asyncio.run(run(link, options.chats, options.seconds))
    for who, waits in timed.items():
        cuts = statistics.quantiles(waits, n=20, method="inclusive")
        print(
            f"{who}: median {1000 * cuts[9]:.0f} ms, 95th percentile {1000 * cuts[18]:.0f} ms "
            f"(target {TARGET_MS}), slowest {1000 * max(waits):.0f} ms, over {len(waits):,} replies"
        )


if __name__ == "__main__":
    main()
