"""Keeping results at hand. Pages ask for them, a worker computes them, and changed data makes them stale."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.db.models import Count, Exists, Max, OuterRef, Q, Sum
from django.utils import timezone

from annotation.models import Assignment, Campaign, Computation, Revision, Snapshot, SnapshotFile
from annotation.models.locking import locked
from annotation.results.flag_reviews import review_flags
from annotation.work.activity import leases
from annotation.workers.background import ask_for, outcome_of
from botrunner.errors import InputError

MAX_JOINED = 5
# While labels pour in, a worker rests this many times as long as it computed.
REST = 4
RETRY_AFTER_ERROR = timedelta(minutes=1)

# An upgrade can change the figures without changing the version's number.
_code = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
).digest()


@dataclass(frozen=True)
class Cached:
    snapshot: Snapshot
    is_stale: bool
    is_wanted: bool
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
    is_wanted = campaign.computations.filter(kind=Computation.Kind.RESULTS, subject=snapshot.pk or 0).exists()
    if not is_wanted and (is_wanted := force or _is_due(snapshot, is_stale, is_moving)):
        with locked(pk=campaign.pk):
            snapshot, _ = campaign.snapshots.get_or_create(joined=key)
            ask_for(campaign.pk, Computation.Kind.RESULTS, subject=snapshot.pk)
    return Cached(snapshot, is_stale, is_wanted, bool(snapshot.computed_at) and (is_moving or not is_stale))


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


def compute_snapshot(computation: Computation) -> None:
    from annotation.results.result_files import result_files  # keeps pandas out of the web process

    # It is discarded when a rater is erased, perhaps while it is being computed from what they gave.
    campaign, wanted = (
        computation.campaign,
        Snapshot.objects.filter(Exists(computation.ours), pk=computation.subject),
    )
    if not (snapshot := wanted.first()):
        return
    joined, began = [int(pk) for pk in snapshot.joined.split(",") if pk], timezone.now()
    others = list(Campaign.objects.filter(pk__in=joined).order_by("pk"))
    review_flags(campaign)  # for the raw tables, which the web process streams with the stored flags
    fingerprint = _fingerprint([campaign.pk, *joined])
    made, error = outcome_of(computation, lambda: result_files(campaign, others))
    files = [
        SnapshotFile(snapshot=snapshot, name=name, compressed=zlib.compress(content, 1))
        for name, content in (made or {}).items()
    ]
    seconds = (timezone.now() - began).total_seconds()
    with locked(pk=campaign.pk):
        if wanted.update(computed_at=began, seconds=seconds, fingerprint=fingerprint, error=error):
            snapshot.files.only("pk").delete()
            SnapshotFile.objects.bulk_create(files)
            computation.ours.delete()
