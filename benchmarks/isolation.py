"""Whether one campaign holds up another, on a real server and worker with the default set-up.

Simulated raters label and chat in two small campaigns while others are launched, or have bots that hang.
"""

import asyncio
import random
import statistics
import time
from contextlib import AsyncExitStack, contextmanager
from functools import partial

import psutil
import yaml

from benchmarks.chat import exchange
from benchmarks.labelling import ANSWERS, at_first_item
from benchmarks.sites import run_parts, scratch_site, write_ready_campaign
from tests.botrunner.chat_server import chat_server, echo
from tests.site import PLAIN_HTTP, wait_for

TARGET_MS = 500
LABELLERS, CHATTERS = 10, 10
HUNG_BOTS, HUNG_CHATS, IDLE_CAMPAIGNS = 16, 144, 200
PAIRS = 190 * 1_477
SECONDS = 30
CHAT = {"task": "chat", "simulated": True, "chats_per_bot": 100, "turns": [14, 200]}
LAUNCH_WITHOUT_TRIALS = """
from annotation.campaigns.launching import launch
from annotation.campaigns.lifecycle import create_draft
from annotation.spec.campaign_file import read_campaign
for name in {!r}:
    launch(create_draft(read_campaign(name + ".yaml")))
"""
ISSUE_TOKEN = """
from django.contrib.auth.models import User
from annotation.researchers.accounts import issue_token
print(issue_token(User.objects.create(username="bench", is_superuser=True), "bench"))
"""


def write(site, name, **keys):
    (path := site.folder / f"{name}.yaml").write_text(yaml.safe_dump({"name": name} | keys))
    return path


def start(site, *names):
    site.run("shell", "-v0", "-c", LAUNCH_WITHOUT_TRIALS.format(names))


@contextmanager
def bystanders():
    """Give a site, a hosted bot's server, and a function that times raters while something else goes on."""
    with scratch_site() as site, chat_server() as server:
        server.socket.listen(1_024)
        site.serve()
        labels = site.launch(write_ready_campaign(site.folder, bots=2, name="labels", items_per_rater=1_000))
        chats = site.launch(write(site, "chats", **CHAT, bots={"hosted": server.settings}))
        yield site, server, lambda title, event: report(title, asyncio.run(time_raters(labels, chats, event)))


async def time_raters(labels, chats, event):
    waits = {"labels": [], "chat replies": []}

    async def label(tab):
        began = time.perf_counter()
        await tab.answer(ANSWERS)
        waits["labels"].append(time.perf_counter() - began)

    async def chat(tab):
        waits["chat replies"].append(await exchange(tab))
        await label(tab)

    async def repeat(step, tab, pause):
        while not meanwhile.done():
            await asyncio.sleep(random.uniform(0, 2 * pause))
            await step(tab)

    async with AsyncExitStack() as stack:
        raters = [
            (step, await stack.enter_async_context(at_first_item(link, number)), pause)
            for step, link, count, pause in ((label, labels, LABELLERS, 1), (chat, chats, CHATTERS, 2))
            for number in range(count)
        ]
        meanwhile = asyncio.create_task(asyncio.to_thread(event))
        await asyncio.gather(meanwhile, *(repeat(*rater) for rater in raters))
    return waits


def report(title, timed):
    for name, waits in timed.items():
        cuts = statistics.quantiles(waits, n=100, method="inclusive")
        print(
            f"{title}, {name}: median {1000 * cuts[49]:.0f} ms, 99th percentile {1000 * cuts[98]:.0f} ms "
            f"(target {TARGET_MS}), slowest {1000 * max(waits):.0f} ms, over {len(waits):,}",
            flush=True,
        )


def api_of(site):
    headers = {"Authorization": f"Bearer {site.run('shell', '-v0', '-c', ISSUE_TOKEN).stdout.strip()}"}
    return lambda method, path, **options: PLAIN_HTTP.request(
        method, f"{site.url}/api/campaigns{path}", headers=headers, timeout=600, **options
    ).raise_for_status()


def large_launch():
    with bystanders() as (site, _, measure):
        measure("Nothing else", partial(time.sleep, SECONDS / 2))
        api, write_pairs = api_of(site), partial(write_ready_campaign, site.folder, bots=20, task="pairwise")

        def by_command():
            site.launch(write_pairs(name="first"))

        def by_api():
            tables = [("files", (path.name, path.read_bytes())) for path in site.folder.glob("*.csv")]
            api(
                "POST", "", files=[("campaign", ("c.yaml", write_pairs(name="second").read_bytes())), *tables]
            )
            while site.query("SELECT state FROM annotation_campaign WHERE name = 'second'") != [("open",)]:
                time.sleep(1)

        for title, launch in {"`evalsite launch`": by_command, "the API": by_api}.items():
            began = time.perf_counter()
            measure(f"Launching {PAIRS:,} pairs by {title}", launch)
            print(f"That launch took {time.perf_counter() - began:.0f} s")
        assert site.query("SELECT COUNT(*) FROM annotation_item WHERE bot_id > 3") == [(2 * PAIRS,)]


def hung_bots():
    with bystanders() as (site, server, measure):

        def hang(request):
            if request["model"] == "hung":
                server.closing.wait()
            return echo(request)

        async def start_chats():
            for number in range(HUNG_CHATS):
                async with at_first_item(link, number) as tab:
                    await tab.send('name="message"', {"message": "Anyone there?"})

        api = api_of(site)
        bots = {f"hung{number}": server.settings | {"model": "hung"} for number in range(HUNG_BOTS)}
        link = site.launch(write(site, "stuck", **CHAT, bots=bots, options={"deadline_seconds": 600}))
        write(site, "bulk", task="static", simulated=True, bots=bots)
        server.answer = hang
        start(site, "bulk")
        asyncio.run(start_chats())
        measure(
            f"{HUNG_BOTS} bots hanging in bulk and {HUNG_BOTS} in {HUNG_CHATS} chats",
            partial(time.sleep, SECONDS),
        )
        for name in "stuck", "bulk":
            stalls = api("GET", f"/{name}").json()["stalls"]
            named = sum(any(f"{bot} " in stall["text"] for stall in stalls) for bot in bots)
            print(f"The status of `{name}` names {named} of its {HUNG_BOTS} bots")
        (site.folder / "few.csv").write_text("id,turn1\n" + "".join(f"c{n},Is it {n}?\n" for n in range(100)))
        write(site, "healthy", task="static", contexts="few.csv", bots={"hosted": server.settings})
        start(site, "healthy")
        began = time.perf_counter()
        wait_for(lambda: api("GET", "/healthy").json()["state"] == "open")
        print(f"A healthy hosted bot's 100 replies took {time.perf_counter() - began:.1f} s meanwhile")


def idle_share(site):
    def seconds_used():
        return sum(sum(each.cpu_times()[:2]) for each in psutil.Process(site.server.pid).children(True))

    time.sleep(10)  # for the bots to be warmed
    before = seconds_used()
    time.sleep(SECONDS)
    return (seconds_used() - before) / SECONDS


def idle_campaigns():
    with scratch_site() as site:
        empty = idle_share(site.serve())
        (site.folder / "few.csv").write_text("id,turn1\nc0,Hello?\n")
        generic = {"simulated": True, "bots": {"plain": {"backend": "generic"}}}
        kinds = {"task": "static", "contexts": "few.csv"}, {"task": "chat", "chats_per_bot": 2}
        start(site, *(write(site, f"idle{n}", **kinds[n % 2], **generic).stem for n in range(IDLE_CAMPAIGNS)))
        wait_for(lambda: site.query("SELECT DISTINCT state FROM annotation_campaign") == [("open",)])
        print(f"{IDLE_CAMPAIGNS} idle campaigns: {idle_share(site):.1%} of a core; none: {empty:.1%}")


PARTS = {"launch": large_launch, "hung": hung_bots, "idle": idle_campaigns}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
