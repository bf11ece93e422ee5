"""The Pay page: the ledger, previewing and confirming payments, and the payment files."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Min
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from annotation.actions import payouts
from annotation.actions.budget import awaiting_return
from annotation.actions.ledger import UNDER_WAY
from annotation.actions.uploads import received
from annotation.models import Campaign, Payment
from annotation.pay import Terms, describe_item_time, fee_percent
from annotation.recruiting import load_platform
from annotation.recruiting.prolific.platform import study_of
from annotation.recruiting.prolific.statuses import take_export
from annotation.reports.payment_files import PAYMENT_FILES
from annotation.reports.spend import campaign_spend, top_up_factor
from annotation.views.console.access import Request, campaign_view
from botrunner.errors import InputError

State = Payment.State

ROWS_PER_PAGE = 50
APPROVED_UNREVIEWED_AFTER = timedelta(days=21)
VIEWS = {
    "unpaid": (State.OWED,),
    "under_way": UNDER_WAY,
    "paid": (State.PAID,),
    "waived": (State.WAIVED,),
}
CHANGES: dict[str, Callable[..., None]] = {
    "paid": partial(payouts.resolve, was_paid=True),
    "not_paid": partial(payouts.resolve, was_paid=False),
    "unmark": payouts.unmark,
    "waive": payouts.waive,
    "restore": payouts.restore,
    "as_bonus": payouts.pay_as_bonus,
    "by_approval": payouts.pay_by_approval,
}


@campaign_view
def show(request: Request, campaign: Campaign) -> HttpResponse:
    spend, payments = campaign_spend(campaign), campaign.payments.select_related("rater")
    view = request.GET.get("view", "") if request.GET.get("view") in VIEWS else "unpaid"
    platform = load_platform(campaign.rules.recruit.platform)
    factor = spend and top_up_factor(campaign, spend)
    in_files = campaign.payments.filter(state=State.IN_FILE).order_by("batch")
    context = {
        "campaign": campaign,
        "spend": spend,
        "terms": Terms.of(campaign.rules),
        "item_time": describe_item_time(campaign.rules, campaign.task.noun),
        "fee": fee_percent(campaign.rules),
        "top_up": sum(payouts.top_ups(campaign, factor).values()) if factor else 0,
        "unknown": payments.filter(state=State.UNKNOWN)[: payouts.MOST_AT_ONCE],
        "batches": [_describe_batch(list(rows)) for _, rows in groupby(in_files, attrgetter("batch"))],
        "unreturned": _describe_unreturned(campaign),
        "held": set(payouts.held_for_return(campaign).values_list("pk", flat=True)),
        "takes_export": platform.pays_rewards and not platform.pays_by_api(campaign),
        "view": view,
        "counts": {name: payments.filter(state__in=states).count() for name, states in VIEWS.items()},
        "page": Paginator(payments.filter(state__in=VIEWS[view]), ROWS_PER_PAGE).get_page(
            request.GET.get("page")
        ),
    }
    return render(request, "annotation/paying/pay.html", context)


def _describe_unreturned(campaign: Campaign) -> dict[str, object]:
    found = awaiting_return(campaign).aggregate(count=Count("pk"), first=Min("arrived_at"))
    return found | {"approved_from": found["first"] + APPROVED_UNREVIEWED_AFTER} if found["count"] else {}


def _describe_batch(payments: list[Payment]) -> dict[str, object]:
    return {
        "first": payments[0],
        "stamps": [row.stamp for row in payments],
        "kinds": {row.kind for row in payments},
        "total": sum(row.amount for row in payments),
    }


def _listed(form: QueryDict, name: str) -> list[str]:
    return [word for word in ",".join(form.getlist(name)).split(",")[: payouts.MOST_AT_ONCE] if word]


def _ids(form: QueryDict) -> list[int]:
    return [int(word) for word in _listed(form, "ids") if word.isdecimal() and len(word) < 16]


@campaign_view
@require_http_methods(["GET", "POST"])
def preview(request: Request, campaign: Campaign) -> HttpResponse:
    if request.method == "POST":
        fingerprint = request.POST.get("fingerprint", "")
        shown = payouts.confirm(campaign, _ids(request.POST), fingerprint, request.user.username)
        done = "A worker will send it to Prolific." if shown.by_api else "The payment file is ready below."
        messages.success(request, f"Confirmed. {done}")
        return redirect(reverse("pay", args=[campaign.name]) + "?view=under_way")
    ids = _ids(request.GET) or list(payouts.payable(campaign).values_list("pk", flat=True))
    context = {"campaign": campaign, "preview": payouts.preview(campaign, ids), "wanted": len(ids)}
    return render(request, "annotation/paying/preview.html", context)


@campaign_view
@require_POST
def change(request: Request, campaign: Campaign) -> HttpResponse:
    stamps, action = _listed(request.POST, "sums"), request.POST.get("action", "")
    if not stamps or action not in ("preview", *CHANGES):
        raise InputError("Tick at least one sum first.")
    with payouts.as_shown(campaign, stamps) as ids:
        if action == "preview":
            return redirect(f"{reverse('preview_pay', args=[campaign.name])}?ids={','.join(map(str, ids))}")
        CHANGES[action](campaign, ids, actor=request.user.username)
    messages.success(request, "The ledger is up to date.")
    return redirect("pay", campaign.name)


@campaign_view
@require_POST
def top_up(request: Request, campaign: Campaign) -> HttpResponse:
    spend, shown = campaign_spend(campaign), request.POST.get("total", "")
    if not (spend and (factor := top_up_factor(campaign, spend)) and shown.isdecimal() and len(shown) < 16):
        raise InputError(payouts.STALE)
    payouts.top_up(campaign, factor, int(shown), request.user.username)
    messages.success(request, "The top-ups are owed now. Nothing is paid until you confirm it.")
    return redirect("pay", campaign.name)


@campaign_view
@require_POST
def read_statuses(request: Request, campaign: Campaign) -> HttpResponse:
    study_of(campaign)  # refuses any other platform
    if len(files := request.FILES.getlist("export")) != 1:
        raise InputError("Choose the file from Prolific first.")
    with received(files) as uploads:
        take_export(campaign, Path(uploads.find("export", files[0].name)), request.user.username)
    messages.success(request, "The ledger has Prolific’s statuses.")
    return redirect("pay", campaign.name)


@campaign_view
def download(request: Request, campaign: Campaign, file: str) -> HttpResponse:
    if file not in PAYMENT_FILES:
        raise Http404
    disposition = {"Content-Disposition": f'attachment; filename="{campaign.name}-{file}.csv"'}
    text = PAYMENT_FILES[file](campaign, request.GET.get("batch", ""))
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=disposition)
