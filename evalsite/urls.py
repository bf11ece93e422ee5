from django.urls import include, path, re_path

from annotation.views import paying, planning, rater_links, raters
from annotation.views.api.endpoints import api
from annotation.views.console.urls import campaign_pages, site_pages

urlpatterns = [
    path("r/<slug:token>/", raters.rate, name="rate"),
    *rater_links.urlpatterns,
    path("api/", api.urls),
    re_path(
        r"^c/(?P<name>[\w.-]{1,64})/", include([*campaign_pages, *paying.urlpatterns, *planning.urlpatterns])
    ),
    *site_pages,
]
