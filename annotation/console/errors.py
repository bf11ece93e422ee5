"""What a form without its cookie gets."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from annotation.researchers.access import go_back
from annotation.work.errors import missing_cookie


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.user.is_authenticated and not request.path.startswith("/r/"):
        # Signing in renews the cookie, which outdates every page that was open before.
        messages.error(request, "That page was from an earlier sign-in, so nothing was changed. Do it again.")
        return go_back(request)
    return missing_cookie()
