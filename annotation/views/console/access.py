"""Who may open a console page. Every view of the console wears one of these decorators."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from annotation.actions.researchers import visible_campaigns
from annotation.redaction import without_folders
from botrunner.errors import InputError

View = Callable[..., HttpResponseBase]


class Request(HttpRequest):
    """The request of someone who has signed in."""

    user: User


def researcher_view(view: View) -> View:
    """Ask for sign-in. An `InputError` becomes a message on the page from which the request came."""

    @wraps(view)
    def guarded(request: Request, **path: Any) -> HttpResponseBase:
        if "%00" in request.GET.urlencode() + request.POST.urlencode():
            raise Http404  # no database can look for it
        try:
            return view(request, **path)
        except InputError as error:
            messages.error(request, without_folders(str(error)))
            return go_back(request)

    return never_cache(login_required(guarded, login_url="/"))


def campaign_view(view: View) -> View:
    """Hand the view the campaign that the address names. To anyone outside it, it does not exist."""

    @wraps(view)
    def guarded(request: Request, name: str, **path: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(visible_campaigns(request.user), name=name), **path)

    return researcher_view(guarded)


def superuser_view(view: View) -> View:
    @wraps(view)
    def guarded(request: Request, **path: Any) -> HttpResponseBase:
        if not request.user.is_superuser:
            raise Http404
        return view(request, **path)

    return researcher_view(guarded)


def go_back(request: HttpRequest) -> HttpResponseBase:
    origin = request.headers.get("Referer", "")
    would_loop = request.method == "GET" and origin == request.build_absolute_uri()
    is_ours = url_has_allowed_host_and_scheme(origin, {request.get_host()})
    return redirect(origin if is_ours and not would_loop else "/")


@contextmanager
def errors_shown_in(form: BaseForm) -> Iterator[None]:
    """Show an `InputError` in the form, so that what was typed is kept."""
    try:
        yield
    except InputError as error:
        form.add_error(None, without_folders(str(error)))


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to."""
    return request.POST if request.method == "POST" else None
