"""Keeping results at hand. Pages ask for them, a worker computes them, and changed data makes them stale."""

import hashlib
import logging
import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.db.models import Count, Exists, Max, OuterRef, Q, Sum
from django.utils import timezone

from annotation.actions.flagging import review_flags
from annotation.actions.generation import send
from annotation.actions.locking import locked
from annotation.models import Assignment, Campaign, Revision, Snapshot, SnapshotFile, Worker
from annotation.reports.activity import leases
from botrunner.errors import InputError

MAX_JOINED = 5
# While labels pour in, a worker rests this many times as long as it computed.
REST = 4
RETRY_AFTER_ERROR = timedelta(minutes=1)

# An upgrade can change the figures without changing the version's number.
_code = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
).digest()
_computing = threading.Lock()
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cached:
    snapshot: Snapshot
    is_stale: bool
    is_good_enough: bool
    """False until it is first computed, and while the campaign's last labels are missing from it."""

    def read(self, name: str) -> bytes | None:
        file = SnapshotFile.objects.filter(snapshot=self.snapshot.pk, name=name).first()
        return file.content if file else None

    def raise_any_error(self) -> None:
        if self.snapshot.error:
            raise InputError(self.snapshot.error)


def cached_results(campaign: Campaign, others: Sequence[Campaign] = (), *, force: bool = False) -> Cached:
    """Return what there is, at once, and have it computed afresh if it is out of date."""
    joined = sorted({other.pk for other in others} - {campaign.pk})
    if len(joined) > MAX_JOINED:
        raise InputError(f"At most {MAX_JOINED} campaigns can be joined to another.")
    key = "".join(f",{pk}" for pk in joined) + ","
    snapshot = campaign.snapshots.filter(joined=key).first() or Snapshot(campaign=campaign, joined=key)
    is_stale = snapshot.fingerprint != _fingerprint([campaign.pk, *joined])
    is_moving = is_stale and any(leases(each).exists() for each in (campaign, *others))
    if not snapshot.is_wanted and (force or _is_due(snapshot, is_stale, is_moving)):
        with locked(pk=campaign.pk):
            snapshot, _ = campaign.snapshots.update_or_create(joined=key, defaults={"is_wanted": True})
            send("compute_results", snapshot.pk)
    return Cached(snapshot, is_stale, bool(snapshot.computed_at) and (is_moving or not is_stale))


def _is_due(snapshot: Snapshot, is_stale: bool, is_moving: bool) -> bool:
    if not snapshot.computed_at:
        return True
    age = timezone.now() - snapshot.computed_at
    if is_moving:
        return age > timedelta(seconds=(1 + REST) * max(snapshot.seconds, 2))
    return is_stale or (bool(snapshot.error) and age > RETRY_AFTER_ERROR)


def _fingerprint(campaign_ids: Sequence[int]) -> str:
    """A few cheap figures, of which at least one changes with anything that could change the results."""
    figures: list[object] = [_code]
    for campaign in Campaign.objects.filter(pk__in=campaign_ids).order_by("pk"):
        own = Assignment.objects.filter(pk=OuterRef("assignment"), rater__campaign=campaign)
        figures += [
            campaign.raters.aggregate(
                Sum("submitted"),
                Count("finished_at"),
                Count("erased_at"),
                flagged=Sum("pk", filter=~Q(flags={})),
            ),
            campaign.audit_entries.aggregate(Max("pk")),
            Revision.objects.filter(Exists(own)).count(),
        ]
    return hashlib.sha256(repr(figures).encode()).hexdigest()


def discard_snapshots(campaign: Campaign) -> None:
    """Forget every result that may hold something of this campaign, as when a rater is erased."""
    Snapshot.objects.filter(Q(campaign=campaign) | Q(joined__contains=f",{campaign.pk},")).delete()


def compute_snapshot(snapshot_id: int, worker: str) -> None:
    """One at a time, for memory's sake and matplotlib's. The sweep asks again for any that is passed over."""
    if not _computing.acquire(blocking=False):
        return
    try:
        if Snapshot.objects.filter(pk=snapshot_id, is_wanted=True, worker="").update(worker=worker):
            _compute(Snapshot.objects.get(pk=snapshot_id))
    finally:
        Snapshot.objects.filter(pk=snapshot_id, worker=worker).update(worker="", is_wanted=False)
        _computing.release()


def _compute(snapshot: Snapshot) -> None:
    from annotation.reports.result_files import result_files  # keeps pandas out of the web process

    joined = [int(pk) for pk in snapshot.joined.split(",") if pk]
    others = list(Campaign.objects.filter(pk__in=joined).order_by("pk"))
    began = timezone.now()
    review_flags(snapshot.campaign)  # for the raw tables, which the web process streams with the stored flags
    fingerprint = _fingerprint([snapshot.campaign_id, *joined])
    files: dict[str, bytes] = {}
    error = ""
    try:
        files = result_files(snapshot.campaign, others)
    except InputError as fault:
        error = str(fault)
    except Exception:
        logger.exception("The results of %s could not be computed", snapshot.campaign.name)
        error = "The results could not be computed. The worker's log says why."
    _store(snapshot, files, began, fingerprint=fingerprint, error=error)


def _store(snapshot: Snapshot, files: Mapping[str, bytes], began: datetime, **outcome: str) -> None:
    rows = [
        SnapshotFile(snapshot=snapshot, name=name, compressed=zlib.compress(content, 1))
        for name, content in files.items()
    ]
    seconds = (timezone.now() - began).total_seconds()
    with locked(pk=snapshot.campaign_id):
        # It may have been discarded meanwhile, and then holds what was erased.
        ours = Snapshot.objects.filter(pk=snapshot.pk, worker=snapshot.worker)
        if ours.update(worker="", is_wanted=False, computed_at=began, seconds=seconds, **outcome):
            snapshot.files.only("pk").delete()
            SnapshotFile.objects.bulk_create(rows)


def wake_for_snapshots() -> None:
    """What a dead worker held is dropped until it is next asked for, in case it was what killed it."""
    wanted = Snapshot.objects.filter(is_wanted=True)
    lost = wanted.exclude(worker="").exclude(worker__in=Worker.objects.alive().values("name"))
    if lost.exists():
        lost.update(worker="", is_wanted=False)
    for snapshot_id in wanted.filter(worker="").values_list("pk", flat=True):
        send("compute_results", snapshot_id)
