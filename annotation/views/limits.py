"""Refusing a request that is too large, before any of its body is read."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from annotation.views.errors import problem

MAX_REQUEST_MEGABYTES = 50

View = Callable[[HttpRequest], HttpResponse]


def refuse_large_requests(get_response: View) -> View:
    def check_size(request: HttpRequest) -> HttpResponse:
        if int(request.META.get("CONTENT_LENGTH") or 0) <= MAX_REQUEST_MEGABYTES * 1_000_000:
            return get_response(request)
        advice = (
            f"One request can carry {MAX_REQUEST_MEGABYTES} MB. "
            "Compress the files with gzip, or use `evalsite launch` on the server."
        )
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": advice}, status=413)
        return problem(request, "These files are too large", advice, 413)

    return check_size
