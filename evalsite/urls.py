from django.urls import include, path, re_path

from annotation.views import raters

campaign_pages: list = []

urlpatterns = [
    path("r/<slug:token>/", raters.rate, name="rate"),
    re_path(r"^c/(?P<name>[\w.-]{1,64})/", include(campaign_pages)),
]
