import csv
import json
import random
import signal
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import mean

import httpx
import psutil
import pytest

from tests.campaigns import write_campaign, write_table
from tests.shared_data import shared_file
from tests.site import wait_for
from tests.visitor import Visitor


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def exported_labels(site):
    site.run("export", "pilot", "--out", "out", "--raw")
    return [row for row in read_csv(site.folder / "out" / "judgements.csv") if row["question"] == "sensible"]


def recompute_ssa(rows):
    votes = defaultdict(list)
    for row in rows:
        votes[row["bot"], row["item"], row["question"]].append(row["answer"] == "yes")
    verdicts = defaultdict(list)
    for (bot, _, _), cast in votes.items():
        verdicts[bot].append(100 if mean(cast) > 0.5 else 50 if mean(cast) == 0.5 else 0)
    return {bot: mean(values) for bot, values in verdicts.items()}


def test_fed_goes_from_launch_to_an_export_that_gives_the_same_scores(site, tmp_path):
    turns = [turn for turn in json.loads(shared_file("fed/fed_data.json").read_text()) if "response" in turn]
    histories = [[line.partition(": ")[2] for line in turn["context"].split("\n")] for turn in turns]
    path = write_campaign(
        tmp_path, ready=["Human", "Meena", "Mitsuku"], raters_per_item=2, items_per_rater=200, simulated=True
    )
    header = ["id", *(f"turn{number + 1}" for number in range(max(map(len, histories))))]
    write_table(tmp_path / "contexts.csv", header, [(key, *said) for key, said in enumerate(histories)])
    for bot in ("Human", "Meena", "Mitsuku"):
        own = [
            (key, turn["response"].partition(": ")[2])
            for key, turn in enumerate(turns)
            if turn["system"] == bot
        ]
        write_table(tmp_path / f"{bot}.csv", ["id", "reply"], own)
    link = site.serve().launch(path)

    chance = random.Random(0)
    visitors = [Visitor(link).start() for _ in range(5)]
    while working := [visitor for visitor in visitors if visitor.has_questions]:
        for visitor in working:
            visitor.answer(
                sensible=chance.choice(["yes", "yes", "no"]), specific=chance.choice(["yes", "no"])
            )

    site.run("export", "pilot", "--out", "out")
    rows = read_csv(tmp_path / "out" / "judgements.csv")
    results = site.json("results", "pilot")
    ssa = {score["bot"]: score["value"] for score in results["scores"] if score["metric"] == "ssa"}
    assert len(rows) == 375 * 2 * 2
    assert ssa == pytest.approx(recompute_ssa(rows))
    assert sum(results.pop("campaign")["missing_replies"].values()) == 375 * 2
    assert site.json("analyse", "out/judgements.csv") == results


def test_fifty_raters_at_once_pass_no_cap(site, tmp_path):
    link = site.serve("--no-worker").launch(write_campaign(tmp_path, contexts=40, simulated=True))
    visitors = [Visitor(link).press("consent") for _ in range(50)]
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda visitor: visitor.press("start").answer_all(), visitors))

    labels = exported_labels(site)
    assert len({(label["item"], label["rater"]) for label in labels}) == len(labels)
    assert list(Counter(label["item"] for label in labels).values()) == [5] * 80


def test_every_acknowledged_label_outlives_kill_9(site, tmp_path):
    link = site.serve("--no-worker").launch(write_campaign(tmp_path, contexts=50, simulated=True))
    visitors = [Visitor(link).start() for _ in range(6)]
    acknowledged = []

    def work(visitor):
        with suppress(httpx.TransportError):
            while reply := visitor.reply:
                assert visitor.answer().status == 200
                acknowledged.append(reply)

    with ThreadPoolExecutor(6) as pool:
        outcomes = pool.map(work, visitors)
        wait_for(lambda: len(acknowledged) > 60)
        server = psutil.Process(site.server.pid)
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        list(outcomes)

    wait_for(lambda: not site.is_up())
    site.serve("--no-worker")
    stored = Counter(f"{label['bot'][0]} says {label['context'][1:]}" for label in exported_labels(site))
    assert Counter(acknowledged) <= stored
    assert visitors[0].open().answer().status == 200


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_serve(site, tmp_path, ending):
    site.serve().launch(write_campaign(tmp_path, bots={"plain": {"backend": "generic"}}))
    children = psutil.Process(site.server.pid).children(recursive=True)
    site.server.send_signal(ending)

    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    assert site.server.wait() == (0 if ending == signal.SIGINT else -signal.SIGKILL)
    assert len(children) >= 3
    wait_for(lambda: not any(map(is_running, children)), seconds=10)
    assert "Traceback" not in site.log


def test_a_bot_that_fails_its_trial_launches_nothing(site, tmp_path):
    hosted = {"backend": "openai", "url": site.url, "model": "none", "key_env": "A_KEY_THAT_IS_NOT_SET"}
    failed = site.run("launch", write_campaign(tmp_path, bots={"hosted": hosted}), check=False)
    assert failed.returncode == 1
    assert "bots.hosted gave no reply" in failed.stderr
    assert "A_KEY_THAT_IS_NOT_SET" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert "No campaign is called pilot" in site.run("results", "pilot", check=False).stderr
