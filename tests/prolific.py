"""A stand-in for Prolific on the loopback address, written from its API documentation."""

import json
import re
import secrets
import threading
import time
from collections import Counter
from decimal import Decimal
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

TOKEN = "stand-in-token"
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "AWAITING REVIEW",
    ("PAUSED", "STOP"): "AWAITING REVIEW",
}
STUDY_FIELDS = {
    *("name", "description", "external_study_url", "prolific_id_option", "completion_codes"),
    *("total_available_places", "estimated_completion_time", "reward"),
}


@cache
def signing_key(owner):
    return rsa.generate_private_key(65537, 2048)


class Refused(Exception):
    pass


class StandIn:
    """`faults` maps the end of a path to what its next calls meet: a status, "lost" or "lost on the way"."""

    def __init__(self):
        self.studies, self.submissions, self.bulks = {}, {}, {}
        self.faults, self.calls = {}, []
        self.paid = Counter()  # by participant, in pence
        self.arriving = []  # bonuses that were accepted and do not show yet
        self.largest_page, self.fee, self.currency = 2, Decimal(1) / 3, "GBP"
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.prolific = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    # What participants and the passing of time do

    @property
    def study(self):
        return list(self.studies.values())[-1]

    def enrol(self):
        """A new participant takes a place. Return their submission, with the `link` that they are sent to."""
        submission = {"id": secrets.token_hex(12), "participant": secrets.token_hex(12), "status": "ACTIVE"}
        submission |= {"study_id": self.study["id"], "bonus_payments": []}
        self.submissions[submission["id"]] = submission
        filled = {"PROLIFIC_PID": "participant", "STUDY_ID": "study_id", "SESSION_ID": "id"}
        link = re.sub(
            r"{{%(\w+)%}}", lambda name: submission[filled[name[1]]], self.study["external_study_url"]
        )
        is_signed = self.study.get("is_external_study_url_secure")
        submission["link"] = self.sign(link) if is_signed else link
        return submission

    def sign(self, link, key="prolific", **changes):
        claims = {"aud": self.study["external_study_url"], "exp": time.time() + 120}
        claims["prolific"] = dict(parse_qsl(urlsplit(link).query))
        return (
            f"{link}&prolific_token={jwt.encode(claims | changes, signing_key(key), 'RS256', {'kid': 'one'})}"
        )

    def enter_code(self, submission, code):
        (entry,) = (entry for entry in self.study["completion_codes"] if entry["code"] == code)
        is_return = entry["actions"][0]["action"] == "REQUEST_RETURN"
        submission["status"] = "RETURNED" if is_return else "AWAITING REVIEW"

    def let_bonuses_arrive(self):
        while self.arriving:
            submission, amount = self.arriving.pop()
            submission["bonus_payments"].append(amount)

    def count(self, ending):
        return sum(path.endswith(ending) for _, path in self.calls)

    # The API

    def answer(self, method, path, query, body):
        match method, path.removeprefix("/api/v1/").removesuffix("/").split("/"):
            case "POST", ["studies"]:
                return 201, self._create(body)
            case "GET", ["studies", study]:
                return 200, self.studies[study]
            case "PATCH", ["studies", study]:
                self.studies[study] |= body
                return 200, self.studies[study]
            case "POST", ["studies", study, "transition"]:
                if not (status := TRANSITIONS.get((self.studies[study]["status"], body["action"]))):
                    raise Refused("The study cannot make that transition.")
                self.studies[study]["status"] = status
                return 200, self.studies[study]
            case "GET", ["submissions"]:
                return 200, self._page(query)
            case "GET", ["submissions", submission]:
                return 200, self.submissions[submission]
            case "POST", ["submissions", submission, "transition"]:
                return 200, self.approve(self.submissions[submission])
            case "POST", ["submissions", "bonus-payments"]:
                return 201, self._set_up(body)
            case "POST", ["bulk-bonus-payments", bulk, "pay"]:
                for submission, amount in self.bulks[bulk]:  # again on every call
                    self.paid[submission["participant"]] += amount
                    self.arriving.append((submission, amount))
                return 202, None
        raise KeyError(path)

    def _create(self, body):
        codes = [entry["code"] for entry in body.get("completion_codes", ())]
        if STUDY_FIELDS - set(body) or len(set(codes)) < len(codes):
            raise Refused("A field is missing, or a code is repeated.")
        study = body | {"id": secrets.token_hex(12), "status": "UNPUBLISHED", "currency_code": self.currency}
        self.studies[study["id"]] = study
        return study

    def _page(self, query):
        rows = [row for row in self.submissions.values() if row["study_id"] == query["study"]]
        page, size = int(query.get("page", 1)), min(int(query.get("page_size", 20)), self.largest_page)
        if page > 1 and (page - 1) * size >= len(rows):
            raise KeyError(page)
        following = f"{self.url}/api/v1/submissions/?page={page + 1}" if page * size < len(rows) else None
        results = [
            {"id": row["id"], "participant_id": row["participant"], "status": row["status"]}
            for row in rows[(page - 1) * size : page * size]
        ]
        return {"results": results, "_links": {"next": {"href": following}}}

    def approve(self, submission):
        if submission["status"] == "AWAITING REVIEW":
            submission["status"] = "APPROVED"
            self.paid[submission["participant"]] += self.studies[submission["study_id"]]["reward"]
        if submission["status"] != "APPROVED":
            raise Refused(f"A submission that is {submission['status']} cannot be approved.")
        return submission

    def _set_up(self, body):
        known = {
            row["participant"]: row
            for row in self.submissions.values()
            if row["study_id"] == body["study_id"]
        }
        lines = [line.split(",") for line in body["csv_bonuses"].split("\n")]
        if len(lines) > 200 or any(participant not in known for participant, _ in lines):
            raise Refused("There are too many bonuses, or one is for someone outside the study.")
        bulk = secrets.token_hex(12)
        self.bulks[bulk] = [(known[participant], int(Decimal(pounds) * 100)) for participant, pounds in lines]
        amount = sum(pence for _, pence in self.bulks[bulk])
        return {"id": bulk, "amount": amount, "total_amount": float(amount * (1 + self.fee))}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        prolific, address = self.server.prolific, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        prolific.calls.append((self.command, address.path))
        waiting = [faults for end, faults in prolific.faults.items() if address.path.endswith(end) and faults]
        fault = waiting[0].pop(0) if waiting else None
        if isinstance(fault, int):
            self.refuse(fault, "Not now.")
        elif address.path == "/.well-known/study/jwks.json":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(signing_key("prolific").public_key(), as_dict=True)
            self.send(200, {"keys": [key | {"kid": "one", "alg": "RS256", "use": "sig"}]})
        elif self.headers.get("Authorization") != f"Token {TOKEN}":
            self.refuse(401, "Invalid token.")
        elif fault != "lost on the way":
            try:
                reply = prolific.answer(self.command, address.path, dict(parse_qsl(address.query)), body)
            except KeyError:
                self.refuse(404, "Not found.")
            except Refused as refusal:
                self.refuse(400, str(refusal))
            else:
                if fault != "lost":
                    self.send(*reply)

    do_GET = do_POST = do_PATCH = respond

    def refuse(self, status, detail):
        self.send(status, {"error": {"status": status, "detail": detail}})

    def send(self, status, document):
        content = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
