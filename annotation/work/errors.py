"""Pages that say what went wrong."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def problem(request: HttpRequest, title: str, advice: str, status: int) -> HttpResponse:
    return render(request, "annotation/problem.html", {"title": title, "advice": advice}, status=status)


def missing_cookie(request: HttpRequest) -> HttpResponse:
    advice = (
        "This site needs a cookie to know that a form comes from you. Allow cookies for it, open your link "
        "in a tab of its own, and try again. What you had already sent is saved."
    )
    return problem(request, "Your browser did not send its cookie", advice, 403)
