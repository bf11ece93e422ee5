"""A rater's way from consent to the completion code. Call these with the campaign locked.

Every request passes every gate: the stored stage decides what a form may do and which page follows.
A form that is sent twice, or from a stale tab, does nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from annotation import signals
from annotation.actions import budget, screening
from annotation.actions.absences import note_presence, welcome_back
from annotation.actions.dealing import choose_work, work_may_return
from annotation.actions.leases import find_assignment, lease_next, reclaim, release
from annotation.actions.raters import accept_consent, advance, finish
from annotation.models import Assignment, Campaign, Rater
from annotation.pay import Terms
from annotation.questions import MAX_TEXT_ANSWER, AnswerError

Form = Mapping[str, str]
Stage, Outcome, State = Rater.Stage, Rater.Outcome, Assignment.State

FREE_SKIPS = 3


@dataclass(frozen=True)
class Page:
    name: str
    context: dict[str, Any] = field(default_factory=dict)


HELD = Page("held", {"refresh_seconds": 5})
PAUSED = Page("paused", {"refresh_seconds": 10})
WARMING_UP = Page("paused", {"refresh_seconds": 3})


def apply_form(rater: Rater, form: Form) -> None:
    """Do what the rater asks, or raise `AnswerError`."""
    campaign = rater.campaign
    # Assignments are numbered for each rater, and a tab may be left from this browser's previous one.
    if not rater.person.startswith(form.get("_for", "")):
        return
    welcome_back(rater)
    match rater.stage, form.get("action", ""):
        case Stage.CONSENT, "decline":
            finish(rater, Outcome.NO_CONSENT)
        case Stage.CONSENT, "consent" if campaign.state == Campaign.State.OPEN and _has_room(rater):
            _check_rate(campaign, form)
            budget.reserve_place(rater)
            accept_consent(rater, campaign.rules.consent_version)
        case Stage.INSTRUCTIONS, "start":
            advance(rater, Stage.SCREENING if screening.screening_steps(rater) else Stage.WORKING)
        case Stage.SCREENING, "next" if form.get("step") == str(rater.screening_step):
            screening.leave_step(rater)
        case Stage.SCREENING, "" if form.get("step") == str(rater.screening_step):
            screening.answer_step(rater, form)
        case Stage.INSTRUCTIONS | Stage.SCREENING | Stage.WORKING, "leave":
            _leave(rater, was_waiting=form.get("step") == "waiting")
        case Stage.WORKING, "skip":
            _skip(rater, form)
        case Stage.WORKING, "":
            _submit(rater, form)
        case Stage.WORKING | Stage.FINISHED, "correct":
            if (last := last_correctable(rater)) and last.number == _number(form, "assignment"):
                campaign.task.correct(last, form)


def _check_rate(campaign: Campaign, form: Form) -> None:
    terms = Terms.of(campaign.rules)
    rate = terms.rate if terms else ""
    if form.get("rate", rate) != rate:
        raise AnswerError("The pay has changed since that page was shown. Please read it again.")


def _leave(rater: Rater, *, was_waiting: bool) -> None:
    """Someone whom we keep waiting has done all that they could. If work has just come, they see it first."""
    if rater.stage == Stage.WORKING and _work_page(rater) in (HELD, PAUSED, WARMING_UP):
        _end_work(rater)
    elif rater.stage != Stage.FINISHED and not was_waiting:
        finish(rater, Outcome.LEFT_EARLY)


def _submit(rater: Rater, form: Form) -> None:
    if not (assignment := _unfinished_assignment(rater, form)):
        return
    reclaim(assignment)
    counts = {name: _number(form, name) for name in signals.FIELDS}
    assignment.signals = signals.add_signals(assignment.signals, counts)
    rater.campaign.task.submit(assignment, form)
    # A late answer can use up the share for which they already hold another item.
    if assignment.number != rater.leased and not budget.may_do_more(rater):
        _end_work(rater)


def _skip(rater: Rater, form: Form) -> None:
    if assignment := _unfinished_assignment(rater, form):
        assignment.note = form.get("note", "").replace("\0", "").strip()[:MAX_TEXT_ANSWER]
        release(assignment, State.SKIPPED)


def _unfinished_assignment(rater: Rater, form: Form) -> Assignment | None:
    assignment = find_assignment(rater, _number(form, "assignment"))
    return assignment if assignment and assignment.state in (State.LEASED, State.EXPIRED) else None


def _number(form: Form, name: str) -> int:
    text = form.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def last_correctable(rater: Rater) -> Assignment | None:
    campaign = rater.campaign
    if not campaign.task.correctable or campaign.state == Campaign.State.CLOSED:
        return None
    done = rater.assignments.filter(state__in=(State.SUBMITTED, State.LATE))
    return done.select_related("item").order_by("number").last()


def correction_page(rater: Rater) -> Page | None:
    """The rater's last answer, to be changed."""
    if not (last := last_correctable(rater)):
        return None
    return Page("task", {"assignment": last, "correcting": True} | rater.campaign.task.show(last))


def next_page(rater: Rater) -> Page:
    """Find where the rater stands, leasing their next item or ending their part if that is due."""
    welcome_back(rater)
    if _may_try_again(rater) and _has_room(rater):
        advance(rater, Stage.CONSENT)
    match rater.stage:
        case Stage.WORKING:
            page = _work_page(rater)
        case Stage.CONSENT:
            page = _consent_page(rater)
        case Stage.SCREENING:
            page = Page("screening", screening.describe_step(rater))
        case _:
            page = Page(rater.stage)
    if page.name not in ("task", Stage.FINISHED):
        note_presence(rater)
    return page


def _may_try_again(rater: Rater) -> bool:
    """Whether they were turned away at the door, and have no submission that they were told to return."""
    is_barred = rater.consented_at or rater.submission_id or rater.exclusion_reason or rater.erased_at
    return rater.outcome == Outcome.NO_PLACE and not is_barred


def _has_room(rater: Rater) -> bool:
    campaign = rater.campaign
    if campaign.state == Campaign.State.CLOSED or budget.why_full(campaign):
        return False
    return bool(choose_work(rater) or work_may_return(rater))


def _consent_page(rater: Rater) -> Page:
    """Tell someone before they do any work if there is none for them, and otherwise what it pays."""
    campaign = rater.campaign
    if campaign.state not in (Campaign.State.OPEN, Campaign.State.CLOSED):
        return PAUSED
    if not _has_room(rater):
        return _end_work(rater)
    if not campaign.task.is_ready(campaign):
        return WARMING_UP
    terms = budget.current_terms(campaign)
    return Page(rater.stage, {"terms": terms, "items": terms and budget.affordable_items(campaign, terms)})


def _work_page(rater: Rater) -> Page:
    campaign = rater.campaign
    if assignment := find_assignment(rater, rater.leased):
        reclaim(assignment)
    if not assignment or assignment.state != State.LEASED:
        if campaign.state == Campaign.State.CLOSED or not budget.may_do_more(rater):
            return _end_work(rater)
        if campaign.state != Campaign.State.OPEN:
            return PAUSED
        if not campaign.task.is_ready(campaign):
            return WARMING_UP
        if not (assignment := lease_next(rater)):
            return HELD if work_may_return(rater) else _end_work(rater)
    return Page("task", {"assignment": assignment} | campaign.task.show(assignment))


def _end_work(rater: Rater) -> Page:
    if _skipped_most(rater):
        finish(rater, Outcome.LEFT_EARLY)
    else:
        finish(rater, Outcome.COMPLETED if rater.leased else Outcome.NO_PLACE)
    return Page(rater.stage)


def _skipped_most(rater: Rater) -> bool:
    """Work that runs out earns the completion code, but not if skipping is what used it up."""
    if rater.submitted >= rater.campaign.rules.items_per_rater:
        return False
    return rater.assignments.filter(state=State.SKIPPED).count() > rater.submitted + FREE_SKIPS
