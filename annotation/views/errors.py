"""Pages that say what went wrong."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.views.console.access import go_back


def problem(request: HttpRequest, title: str, advice: str, status: int) -> HttpResponse:
    return render(request, "annotation/problem.html", {"title": title, "advice": advice}, status=status)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.user.is_authenticated and not request.path.startswith("/r/"):
        # Signing in renews the cookie, which outdates every page that was open before.
        messages.error(request, "That page was from an earlier sign-in, so nothing was changed. Do it again.")
        return go_back(request)
    advice = (
        "This site needs a cookie to know that a form comes from you. Allow cookies for it, open your link "
        "in a tab of its own, and try again. What you had already sent is saved."
    )
    return problem(request, "Your browser did not send its cookie", advice, 403)
