"""Prolific's API. The address is the operator's setting, and the token is only ever in the environment."""

import os
import time
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import httpx
from django.conf import settings

from botrunner.errors import InputError

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
TIMEOUT_SECONDS = 20
PAGE_SIZE = 200
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 20

# Statuses of a submission.
UNDER_WAY = ("RESERVED", "ACTIVE")
GIVEN_UP = ("RETURNED", "TIMED-OUT", "REJECTED", "SCREENED OUT")

Json = dict[str, Any]


class Submission(NamedTuple):
    id: str
    participant: str
    status: str


class ProlificError(InputError):
    """The call certainly had no effect. `status` is None if Prolific was not reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoReply(ProlificError):
    """The call may or may not have taken effect."""


def has_token() -> bool:
    return bool(settings.PROLIFIC_URL and os.environ.get(TOKEN_VARIABLE, "").strip())


def call(method: str, path: str, *, tries: int = 4, timeout: float = TIMEOUT_SECONDS, **request: Any) -> Json:
    """Make one call. It is repeated, after a wait, only when Prolific says that it is too busy to take it."""
    for attempt in range(tries):
        response = _send(method, path, timeout=timeout, **request)
        if response.status_code != httpx.codes.TOO_MANY_REQUESTS or attempt == tries - 1:
            break
        asked = response.headers.get("Retry-After", "")
        wait = int(asked) if asked.isdecimal() else FIRST_WAIT_SECONDS * 2**attempt
        time.sleep(min(wait, LONGEST_WAIT_SECONDS, timeout))
    if response.is_client_error:
        raise ProlificError(
            f"Prolific refused ({response.status_code}): {_why(response)}", response.status_code
        )
    if not response.is_success:
        raise NoReply(f"Prolific failed ({response.status_code}).", response.status_code)
    try:
        return response.json() if response.content else {}
    except ValueError:
        raise NoReply("Prolific's reply could not be read.") from None


@cache
def _client() -> httpx.Client:
    return httpx.Client()


def _send(method: str, path: str, **request: Any) -> httpx.Response:
    if not has_token():
        raise ProlificError(f"This server has no Prolific token. Set {TOKEN_VARIABLE} and start it again.")
    headers = {"Authorization": f"Token {os.environ[TOKEN_VARIABLE].strip()}"}
    try:
        return _client().request(
            method, f"{settings.PROLIFIC_URL}/api/v1/{path}/", headers=headers, **request
        )
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise ProlificError("Prolific could not be reached. Try again shortly.") from None
    except httpx.RequestError:  # its text can hold the header
        raise NoReply("Prolific's reply was lost.") from None


def _why(response: httpx.Response) -> str:
    if response.status_code == httpx.codes.UNAUTHORIZED:
        return f"the token is not valid. Check {TOKEN_VARIABLE}."
    try:
        return str(response.json()["error"]["detail"])[:500]
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def find_submission(study_id: str, participant: str, submission_id: str, **patience: Any) -> Json | None:
    """Return the submission, if it is this participant's in this study."""
    if not submission_id:
        return None
    try:
        found = call("GET", f"submissions/{submission_id}", **patience)
    except ProlificError as error:
        if error.status in (400, 403, 404):
            return None
        raise
    studies = (found.get("study_id"), found.get("parent_study_id"))
    return found if found.get("participant") == participant and study_id in studies else None


def submissions(study_id: str) -> Iterator[Submission]:
    """Without an ordering, pages can overlap and leave rows out."""
    for row in listing("submissions", study=study_id, ordering="started_at"):
        yield Submission(row["id"], row["participant_id"], row["status"])


def listing(path: str, **query: str) -> Iterator[Json]:
    """Yield the rows of every page. Pages are asked for by number: the token never follows a link."""
    rows: list[Json] = []
    for page in count(1):
        try:
            found = call("GET", path, params=query | {"page": page, "page_size": PAGE_SIZE})
        except ProlificError as error:
            if error.status == httpx.codes.NOT_FOUND and page > 1:
                return
            raise
        if found["results"] in ([], rows):  # a list without pages comes whole every time
            return
        yield from (rows := found["results"])
        following = found.get("_links", {}).get("next")
        if following and not following.get("href"):
            return
