from django.urls import include, path, re_path

from annotation.api.endpoints import api
from annotation.console.urls import campaign_pages, site_pages
from annotation.erasure.pages import withdraw

_features = ("campaigns", "pay", "recruiting", "results", "planning")

urlpatterns = [
    path("", include("annotation.work.pages")),
    path("r/<slug:token>/withdraw/", withdraw, name="withdraw"),
    path("api/", api.urls),
    re_path(
        r"^c/(?P<name>[\w.-]{1,64})/",
        include([*campaign_pages, *(path("", include(f"annotation.{name}.pages")) for name in _features)]),
    ),
    path("", include("annotation.researchers.pages")),
    *site_pages,
]
