"""A site keeps its keys to itself, and calls nobody whom its user did not name."""

import gzip
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urljoin, urlsplit

import httpx
import pytest
from bs4 import BeautifulSoup

from tests.botrunner.chat_server import chat_server, completion
from tests.campaigns import write_campaign
from tests.chats import Chatter, chat_keys
from tests.site import Site, wait_for

KEYS = {
    "BOT_KEY": "sk-made-up-for-this-test",
    "PROLIFIC_API_TOKEN": "a-made-up-prolific-token",
    "EVALSITE_SECRET_KEY": "a-made-up-secret-key-0123456789-0123456789-0123456789",
}
# Every Python process of the site loads this. It notes each host, and lets no call to another one leave.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    with open(os.environ["HOSTS_FILE"], "a") as file:
        print(host, file=file)
    if host != "127.0.0.1":
        raise OSError("no other host may be called")

sys.addaudithook(watch)
"""


def watched(folder):
    (folder / "sitecustomize.py").write_text(WATCH)
    return {"PYTHONPATH": str(folder), "HOSTS_FILE": str(folder / "hosts")}


def crawl_console(site):
    """Sign in, and return what every link under a campaign, and the site's own pages, lead to."""
    password = site.run("researcher", "ada", "--superuser").stdout.split()[-1]
    with httpx.Client(base_url=site.url, follow_redirects=True, timeout=60) as client:
        client.get("/")
        form = {"username": "ada", "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        client.post("/", data=form)
        pages, waiting = {}, ["/"]
        while waiting:
            if (path := waiting.pop()) not in pages:
                pages[path] = (response := client.get(path)).text
                if "html" in response.headers["Content-Type"]:
                    links = BeautifulSoup(response.text, "html.parser").select("a[href]")
                    found = (urlsplit(urljoin(site.url + path, link["href"])) for link in links)
                    waiting += [link.path for link in found if link.geturl().startswith(f"{site.url}/")]
    return pages


@pytest.fixture(scope="module")
def used_site(tmp_path_factory):
    """A site that has held a chat with a careless server, and everything that it showed or wrote."""
    folder = tmp_path_factory.mktemp("discretion")
    site = Site(folder, EVALSITE_LOG_LEVEL="debug", **KEYS, **watched(folder))

    def quote_the_key(request):
        key = bot.last.headers["Authorization"]
        is_refused = request["messages"][-1]["content"] == "Fail"
        return (403, {"error": f"Bad key {key}"}, {}) if is_refused else completion(f"You sent {key}")

    with chat_server() as bot:
        bot.answer = quote_the_key
        keys = chat_keys(bots={"far": bot.settings | {"key_env": "BOT_KEY"}}, turns=[2, 4])
        try:
            chatter = Chatter(site.serve("--processes", 1).launch(write_campaign(folder, **keys)))
            wait_for(lambda: chatter.open().page.select_one("[value=consent]"))
            chatter.start().say()
            wait_for(lambda: chatter.open().has_questions)
            shown = {"chat": chatter.html}
            chatter.answer().say("Fail")
            wait_for(lambda: chatter.open().code)
            for command in (["doctor"], ["export", "pilot", "--out", "out"], ["backup", "site.gz"]):
                done = site.run(*command)
                shown[command[0]] = done.stdout + done.stderr
            shown |= crawl_console(site)
        finally:
            site.stop()
    shown |= {path.name: path.read_text(errors="replace") for path in (folder / "out").rglob("*.*")}
    return site, shown | {
        "log": site.log,
        "rows": gzip.decompress((folder / "site.gz").read_bytes()).decode(),
    }


def test_keys_appear_in_no_log_page_export_or_row(used_site):
    _, shown = used_site
    assert all("Bearer [key]" in shown[place] for place in ("chat", "turns.csv", "rows"))
    assert "far gave no reply" in shown["log"]
    assert "Bad key" not in shown["log"]  # a server's words can repeat a rater's
    assert {"/site/", "/c/pilot/bots/", "/c/pilot/settings/", "report.html"} <= shown.keys()
    assert [(place, name) for place, text in shown.items() for name, key in KEYS.items() if key in text] == []


def test_no_process_calls_a_host_that_was_not_named(used_site):
    site, _ = used_site
    assert set((site.folder / "hosts").read_text().split()) == {"127.0.0.1"}


class HubWithoutWeights(BaseHTTPRequestHandler):
    FILES = {
        "config.json": b'{"model_type": "gpt2"}',
        "model": b'{"id": "some/model", "sha": "%s"}' % (b"0" * 40),
    }

    def do_GET(self):
        self.server.paths.append(self.path)
        body = self.FILES.get(self.path.rpartition("/")[2], b"")
        self.send_response(200 if body else 404)
        headers = {"ETag": '"1"', "X-Repo-Commit": "0" * 40, "Content-Length": len(body)}
        for name, value in (headers | ({} if body else {"X-Error-Code": "EntryNotFound"})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def test_the_hub_is_asked_only_for_the_named_models_files(tmp_path):
    """Left alone, its libraries also fetch a telemetry list, and try to have the weights converted."""
    load = (
        "from botrunner.decoding.hub import load_weights; import transformers; "
        "load_weights(transformers.AutoModel, 'some/model', None, 'auto')"
    )
    with HTTPServer(("127.0.0.1", 0), HubWithoutWeights) as hub:
        hub.paths = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "PATH": os.defpath,
        }
        done = subprocess.run(
            [sys.executable, "-c", load], env=env | watched(tmp_path), capture_output=True, text=True
        )
        hub.shutdown()

    assert "with weights in safetensors" in done.stderr
    assert {path for path in hub.paths if "/some/model/resolve/" not in path} <= {"/api/models/some/model"}
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}
