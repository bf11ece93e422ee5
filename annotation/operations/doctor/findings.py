"""The outcome of one check."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    check: str
    verdict: Verdict
    detail: str

    @classmethod
    def ok(cls, check: str, detail: str) -> "Finding":
        return cls(check, Verdict.OK, detail)

    @classmethod
    def warning(cls, check: str, detail: str) -> "Finding":
        return cls(check, Verdict.WARNING, detail)

    @classmethod
    def failed(cls, check: str, detail: str) -> "Finding":
        return cls(check, Verdict.FAILED, detail)
