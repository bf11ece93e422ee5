from django.urls import path

from annotation.views import raters

urlpatterns = [
    path("r/<slug:token>/", raters.rate, name="rate"),
]
