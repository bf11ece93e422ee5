"""A static and a chat campaign, worked to the end by simulated raters while faults strike.

The seed fixes the order of the faults and the raters' choices. What each fault meets depends on timing.
"""

import math
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.botrunner.chat_server import chat_server
from tests.campaigns import write_campaign
from tests.faults.audit import audit
from tests.faults.bot import DEADLINE_SECONDS, UnreliableBot
from tests.faults.deployment import deployed
from tests.faults.faults import EVERYWHERE, ON_SERVERS, Faults
from tests.faults.raters import Crowd, Pace, keep_sending_raters
from tests.site import wait_for

RATERS = 8  # in each campaign at once
STEPS_FOR_A_FAULT = 10  # labels and messages, in each campaign
SECONDS_TO_FINISH = 240


def run_faults(folder, count, seed, on_servers, without=(), report=lambda kind: None):
    """Return the faults that struck, the run's figures and its breaches."""
    chance = random.Random(seed)
    kinds = [kind for kind in EVERYWHERE + ON_SERVERS * on_servers if kind not in without]
    schedule = [kind for _ in range(count) for kind in chance.sample(kinds, len(kinds))][:count]
    with chat_server() as server, deployed(folder, on_servers) as deployment:
        bot, crowd = UnreliableBot(server), Crowd(deployment.ports)
        campaigns = _campaigns(server.settings, count)
        paces = {_launch(deployment.site, name, keys): Pace() for name, keys in campaigns.items()}
        with ThreadPoolExecutor(RATERS * len(paces)) as pool:
            try:
                raters = [
                    pool.submit(keep_sending_raters, link, crowd, pace, chance.random())
                    for link, pace in list(paces.items()) * RATERS
                ]
                faults = Faults(deployment, crowd, bot, chance)
                struck = _strike(schedule, faults, paces.values(), raters, report)
                _allow(paces.values(), math.inf)
                wait_for(lambda: _have_finished(raters), SECONDS_TO_FINISH)
            finally:
                crowd.stopped.set()
        figures, breaches = audit(deployment.site, crowd, campaigns)
        return (
            struck,
            figures,
            breaches | {"tracebacks in the logs": deployment.logs.count("Traceback (most")},
        )


def _campaigns(hosted, count):
    """There is work to spare, so that it lasts until the last fault."""
    steps = 1.5 * count * STEPS_FOR_A_FAULT
    bots = {name: hosted | {"model": name} for name in ("one", "two")}
    both = {"ready": [], "bots": bots, "simulated": True, "pay": {"currency": "GBP", "hourly": 9}}
    chat = {"task": "chat", "turns": [4, 8], "options": {"deadline_seconds": DEADLINE_SECONDS}}
    return {
        "chat": both | chat | {"contexts": 1, "chats_per_bot": math.ceil(steps / 11), "items_per_rater": 3},
        "static": both | {"contexts": math.ceil(steps / 6), "raters_per_item": 3, "items_per_rater": 20},
    }


def _launch(site, name, keys):
    """Leave as soon as the trials have passed, so that faults strike while replies are generated too."""
    path = write_campaign(site.folder, name=name, **keys)
    launched = f"SELECT token FROM annotation_campaign WHERE name = '{name}' AND state != 'draft'"
    with subprocess.Popen(
        site.command("launch", path), env=site.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as command:
        wait_for(lambda: site.query(launched) or command.poll() is not None)
        command.terminate()
        found = site.query(launched)
        assert found, command.stderr.read()
    return f"{site.url}/r/{found[0][0]}/"


def _strike(schedule, faults, paces, raters, report):
    struck = Counter()
    for kind in schedule:
        if wait_for(partial(_strike_once, kind, faults, paces, raters)) == "struck":
            struck[kind] += 1
            report(kind)
        faults.deployment.wait_until_whole()
    return struck


def _strike_once(kind, faults, paces, raters):
    if _have_finished(raters):
        return "too late"
    _allow(paces, STEPS_FOR_A_FAULT)
    time.sleep(faults.chance.uniform(0.1, 0.5) if kind.startswith(("kill", "freeze")) else 0)
    if not getattr(faults, kind)():
        return None
    time.sleep(0.5)
    return "struck"


def _allow(paces, steps):
    for pace in paces:
        pace.steps = steps


def _have_finished(raters):
    for rater in raters:
        if rater.done():
            rater.result()
    return all(rater.done() for rater in raters)
