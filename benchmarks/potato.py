"""Potato, the closest peer, run from an environment of its own and driven by its three essential calls."""

import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import aiohttp
import httpx

from tests.site import free_port, wait_for

VERSION = "2.12.1"
ENVIRONMENT = Path(__file__).resolve().parents[1] / ".peers" / "potato"


@contextmanager
def serving(folder, texts, items_per_rater):
    program = ENVIRONMENT / "bin" / "potato"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run(
            [program.with_name("pip"), "install", "-q", f"potato-annotation=={VERSION}"], check=True
        )
    _configure(folder, texts, items_per_rater)
    port = free_port()
    command = [program, "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: _answers(f"http://127.0.0.1:{port}"), seconds=300)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def _configure(folder, texts, items_per_rater):
    lines = (json.dumps({"id": f"i{number}", "text": text}) for number, text in enumerate(texts))
    (folder / "items.jsonl").write_text("\n".join(lines))
    schemes = [
        {"annotation_type": "radio", "name": name, "description": name, "labels": ["yes", "no"]}
        for name in ("sensible", "specific")
    ]
    config = {
        "annotation_task_name": "ssa",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "login": {"type": "url_direct", "url_argument": "PROLIFIC_PID"},
        "user_config": {"allow_all_users": True},
        "num_annotators_per_item": 5,
        "max_annotations_per_user": items_per_rater,
        "annotation_schemes": schemes,
    }
    (folder / "config.yaml").write_text(json.dumps(config))


def _answers(url):
    try:
        return bool(httpx.get(url))
    except httpx.TransportError:
        return False


class PotatoTab:
    def __init__(self, session):
        self.session = session
        self.instance = None

    @property
    def has_questions(self):
        return self.instance is not None

    async def load(self, path="/"):
        async with self.session.get(path) as response:
            found = re.search(r'id="instance_id"[^>]*value="([^"]+)"', await response.text())
        self.instance = found and found[1]

    async def answer(self, answers):
        before = self.instance
        labels = {f"{question}:{answer}": answer for question, answer in answers.items()}
        for path, body in (
            ("/updateinstance", {"annotations": labels, "span_annotations": []}),
            ("/annotate", {"action": "next_instance"}),
        ):
            async with self.session.post(path, json=body | {"instance_id": before}) as response:
                await response.read()
        await self.load()
        assert self.instance != before, "Potato did not move on"


@asynccontextmanager
async def at_first_item(url, number):
    cookies = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(url, cookie_jar=cookies, raise_for_status=True) as session:
        tab = PotatoTab(session)
        await tab.load(f"/?PROLIFIC_PID=rater{number}")
        yield tab
