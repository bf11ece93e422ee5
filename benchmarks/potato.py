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
        """Under load Potato sometimes answers 500; its rater reloads, as a person would."""
        async with self.session.get(path) as response:
            page = await response.text()
        if response.status == 500:
            return await self.load(path)
        found = re.search(r'id="instance_id"[^>]*value="([^"]+)"', page)
        self.instance = found and found[1]
        return None

    async def answer(self, answers):
        labels = {f"{question}:{answer}": answer for question, answer in answers.items()}
        await self.post("/updateinstance", {"annotations": labels, "span_annotations": []}, must_work=True)
        await self.post("/annotate", {"action": "next_instance"}, must_work=False)
        await self.load()

    async def post(self, path, body, must_work):
        # With this header, which its page sends too, Potato leaves out a page that would be thrown away.
        headers = {"X-Potato-Navigation": "1"}
        body = body | {"instance_id": self.instance}
        async with self.session.post(
            path, json=body, headers=headers, raise_for_status=must_work
        ) as response:
            await response.read()


@asynccontextmanager
async def at_first_item(url, number):
    cookies = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(url, cookie_jar=cookies) as session:
        tab = PotatoTab(session)
        await tab.load(f"/?PROLIFIC_PID=rater{number}")
        yield tab
