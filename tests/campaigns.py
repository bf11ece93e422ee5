"""Small campaigns for tests."""

import csv

import yaml

from annotation.campaigns import launching, lifecycle
from annotation.models import Computation, Job
from annotation.spec.campaign_file import read_campaign
from annotation.workers.background import due_computations, prepare
from annotation.workers.jobs import answer_batch, due_jobs


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_campaign(folder, contexts=3, ready=("alpha", "beta"), **keys):
    """Write a campaign file. Each bot in `ready` answers context `c0` with "<its initial> says 0"."""
    ids = [f"c{number}" for number in range(contexts or 0)]
    write_table(folder / "contexts.csv", ["id", "turn1"], [(key, f"What about {key}?") for key in ids])
    for bot in ready:
        write_table(
            folder / f"{bot}.csv", ["id", "reply"], [(key, f"{bot[0]} says {key[1:]}") for key in ids]
        )
    bots = {bot: {"backend": "replies", "file": f"{bot}.csv"} for bot in ready} | keys.pop("bots", {})
    document = {"name": "pilot", "task": "static", "contexts": "contexts.csv", "bots": bots} | keys
    if contexts is None or document["task"] in ("chat", "review"):
        del document["contexts"]
    path = folder / f"{document['name']}.yaml"
    path.write_text(yaml.safe_dump({key: value for key, value in document.items() if value is not None}))
    return path


def add_bots(campaign, folder, **keys):
    """Launch the campaign's file again; takes what `write_campaign` does."""
    lifecycle.amend(campaign, read_campaign(write_campaign(folder, **keys)))
    launching.launch(campaign)
    campaign.refresh_from_db()


def run_jobs():
    """Do here what a worker would, until no job is due."""
    while (
        due := due_computations().filter(kind__in=Computation.PREPARATIONS).first()
        or due_jobs().order_by("-kind").first()
    ):
        if isinstance(due, Job):
            answer_batch(due.bot_id, due.kind, "test")
        else:
            prepare(due.campaign_id)


def launch_file(path, owner=None):
    campaign = lifecycle.create_draft(read_campaign(path), owner)
    launching.launch(campaign)
    run_jobs()
    campaign.refresh_from_db()
    return campaign
