"""Simulated raters on a bad connection, who note everything that the site tells them it has saved."""

import hashlib
import queue
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from tests.visitor import Visitor

ANSWERS = (("yes", "yes"), ("yes", "no"), ("no", "no"))


class Stopped(Exception):
    pass


@dataclass
class Crowd:
    """What the raters share. Labels and turns are keyed by the rater's cookie and their assignment."""

    ports: list
    labels: list = field(default_factory=list)
    turns: set = field(default_factory=set)
    errors: Counter = field(default_factory=Counter)
    mishaps: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)
    stopped: threading.Event = field(default_factory=threading.Event)

    def pause(self, seconds):
        if self.stopped.wait(seconds):
            raise Stopped


class Pace:
    """Holds raters back, so that a campaign's work is spread over all the faults."""

    def __init__(self):
        self.steps = 0
        self.lock = threading.Lock()

    def take_step(self, crowd):
        while True:
            with self.lock:
                if self.steps > 0:
                    self.steps -= 1
                    return
            crowd.pause(0.1)


class Connection:
    """Sends each request to any web host, again and again until one answers, as the page's script does."""

    def __init__(self, crowd, chance):
        self.crowd, self.chance = crowd, chance
        self.client = httpx.Client(timeout=20, verify=False)  # plain HTTP; loading certificates is slow
        self.headers = self.chance.choice([{}, {"X-Fragment": "1"}])  # with JavaScript, or without
        self.sent = []

    def get(self, address):
        return self._insist("GET", address)

    def post(self, address, data):
        self.sent.append(data)
        with suppress(queue.Empty):
            mishap, has_struck = self.crowd.mishaps.get_nowait()
            mishap(self, address, data)
            has_struck.set()
        response = self._insist("POST", address, data=data, headers=self.headers)
        assert response.status_code in (200, 302), f"{response.status_code} for {data}: {response.text}"
        return self.get(address) if response.is_redirect else response

    def _insist(self, *request, **options):
        while not (response := self._try(*request, **options)):
            self.crowd.pause(0.5)
        return response

    def _try(self, method, address, **options):
        try:
            response = self.client.request(method, self._anywhere(address), **options)
        except httpx.TransportError:
            self.crowd.errors["no answer"] += 1
            return None
        if response.is_server_error:
            self.crowd.errors[str(response.status_code)] += 1
            return None
        return response

    def _anywhere(self, address):
        return httpx.URL(address).copy_with(port=self.chance.choice(self.crowd.ports))

    def drop_request(self, address, data):
        """Hang up as soon as it is sent, so that the site may or may not act on it."""
        self._try("POST", address, data=data, timeout=httpx.Timeout(5, read=0.001))

    def drop_response(self, address, data):
        self._insist("POST", address, data=data, headers=self.headers)

    def repeat_request(self, address, data):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: self._try("POST", address, data=data), range(4)))

    def replay_old_requests(self, address, data):
        for earlier in self.chance.sample(self.sent, min(4, len(self.sent))):
            self._try("POST", address, data=earlier)


class Rater(Visitor):
    def __init__(self, link, crowd, pace, chance):
        self.crowd, self.pace, self.chance = crowd, pace, chance
        super().__init__(link, Connection(crowd, chance))
        self.key = hashlib.sha256(self.client.client.cookies["rater"].encode()).hexdigest()

    @property
    def is_finished(self):
        return bool(self.page.select_one("[data-finished]"))

    def work(self):
        while not self.is_finished:
            if button := self.page.select_one("[name=action][value=consent], [name=action][value=start]"):
                self.press(button["value"])
            elif self.has_questions:
                self._label()
            elif self.page.select_one("[name=finish]") and self.chance.random() < 0.5:
                self.post(self.hidden_fields("[name=finish]") | {"finish": "1"})
            elif self.page.select_one("[name=message]"):
                self._say()
            else:
                self.crowd.pause(0.3 if self.page.select_one("[data-reply-due]") else 1)
                self.open()

    def _label(self):
        self._think()
        form, reply = self.hidden_fields(".question"), self.page.select_one(".judged p").get_text()
        place = (self.key, int(form["assignment"]), int(form.get("turn", 0)))
        answers = dict(zip(("sensible", "specific"), self.chance.choice(ANSWERS), strict=True))
        if "turn" in form:
            self.crowd.turns.add((*place, reply))
        self.post(form | answers)
        self.crowd.labels.extend((*place, reply, question, answer) for question, answer in answers.items())

    def _say(self):
        self._think()
        form, message = self.hidden_fields("[name=message]"), f"Message {self.chance.getrandbits(48)}"
        self.post(form | {"message": message})
        self.crowd.turns.add((self.key, int(form["assignment"]), int(form["turn"]), message))

    def _think(self):
        self.pace.take_step(self.crowd)
        time.sleep(self.chance.uniform(0, 0.4))


def keep_sending_raters(link, crowd, pace, seed):
    """Send one new rater after another, until one is turned away for want of work."""
    chance = random.Random(seed)
    while not (rater := Rater(link, crowd, pace, chance)).is_finished:
        rater.work()
