"""The one address at which a rater does everything."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from annotation import rows
from annotation.actions import flow
from annotation.actions.locking import alone_in_process, locked
from annotation.actions.raters import find_rater
from annotation.models import Campaign, Item, Rater
from annotation.questions import AnswerError
from annotation.recruiting import load_platform
from annotation.recruiting.base import Refusal
from annotation.views.arrival import arrive, keep_cookies
from annotation.views.errors import csrf_failure, problem


@require_http_methods(["GET", "POST"])
def rate(request: HttpRequest, token: str) -> HttpResponse:
    try:
        response = _post(request, token) if request.method == "POST" else _get(request, token)
    except Campaign.DoesNotExist:
        raise Http404 from None
    except Refusal as refusal:
        response = problem(request, refusal.title, refusal.advice, refusal.status)
    response["Cache-Control"] = "no-store"
    return response


def _get(request: HttpRequest, token: str) -> HttpResponse:
    campaign = rows.find(Campaign, token=token)
    if not campaign or campaign.state == Campaign.State.DRAFT:
        raise Http404
    if campaign.task.is_live and not request.GET and (response := _keep_waiting(request, campaign)):
        return response
    secret, cookies = arrive(request, campaign)
    return keep_cookies(_show(request, token, secret), cookies)


def _keep_waiting(request: HttpRequest, campaign: Campaign) -> HttpResponse | None:
    """Answer a rater whose bot is still writing. They ask again and again, so this takes no lock."""
    rater = find_rater(campaign, request.COOKIES.get("rater", ""))
    if not rater or not (assignment := campaign.task.waiting_assignment(rater)):
        return None
    if _wants_fragment(request):
        return HttpResponse(status=204)
    page = flow.Page("task", {"assignment": assignment} | campaign.task.show(assignment))
    return render_page(request, rater, page)


def _post(request: HttpRequest, token: str) -> HttpResponse:
    secret, form = request.COOKIES.get("rater", ""), request.POST.dict()
    try:
        with alone_in_process():
            return _store(request, token, secret, form)
    except AnswerError as error:
        return _show(request, token, secret, error)


def _store(request: HttpRequest, token: str, secret: str, form: flow.Form) -> HttpResponse:
    """For a script, lease the next item in the same transaction and answer with it."""
    with locked(token=token) as campaign:
        if not (rater := find_rater(campaign, secret)):
            return csrf_failure(request)
        assignment = flow.apply_form(rater, form)
        if not _wants_fragment(request):
            return redirect(campaign.rater_path)
        page = flow.next_page(rater, assignment)
    return render_page(request, rater, page)


def _show(request: HttpRequest, token: str, secret: str, error: AnswerError | None = None) -> HttpResponse:
    form = request.POST.dict()
    is_correcting = flow.is_correction_open(form, error) if error else "correct" in request.GET
    with locked(token=token) as campaign:
        if not (rater := find_rater(campaign, secret)):
            return csrf_failure(request)
        campaign.task.catch_up(rater)
        page = (is_correcting and flow.correction_page(rater)) or flow.next_page(rater)
    return render_page(request, rater, flow.refusing(page, rater, form, error) if error else page)


def render_page(request: HttpRequest, rater: Rater, page: flow.Page) -> HttpResponse:
    campaign = rater.campaign
    own_template = f"annotation/rater/{page.name}.html"
    context = {
        "page": "annotation/rater/notice.html" if "notice" in page.context else own_template,
        "own_template": own_template,
        "rater": rater,
        "rules": campaign.rules,
        "task": campaign.task,
        "path": campaign.rater_path,
        # A template is slow to find that a name is missing.
        **dict.fromkeys(("correcting", "error", "turn", "undo_turn")),
        # Called only by the pages that show them.
        "examples": lambda: campaign.items.filter(bot=None, kind=Item.Kind.INSTRUCTIONS).order_by("order"),
        "notices": lambda: campaign.task.notices(campaign),
        "exit": lambda: load_platform(rater.platform).exit_for(rater),
    }
    template = str(context["page"]) if _wants_fragment(request) else "annotation/rater/frame.html"
    is_refused = "error" in page.context or "is_refused" in page.context
    return render(request, template, context | page.context, status=422 if is_refused else 200)


def _wants_fragment(request: HttpRequest) -> bool:
    return "HTTP_X_FRAGMENT" in request.META
