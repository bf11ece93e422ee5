"""The console's pages for recruiting, pay and raters' own data."""

from django.urls import path

from annotation.views.paying import pay, raters, recruiting

urlpatterns = [
    path("recruiting/", recruiting.show, name="recruiting"),
    path("recruiting/token/", recruiting.allow_token, name="allow_token"),
    path("recruiting/note/", recruiting.note_study, name="note_study"),
    path("recruiting/create/", recruiting.create_study, name="create_study"),
    path("recruiting/spend/", recruiting.spend, name="spend_on_study"),
    path("recruiting/steer/", recruiting.steer, name="steer_study"),
    path("recruiting/find/", raters.find, name="find_rater"),
    path("pay/", pay.show, name="pay"),
    path("pay/preview/", pay.preview, name="preview_pay"),
    path("pay/change/", pay.change, name="change_pay"),
    path("pay/top-up/", pay.top_up, name="top_up"),
    path("pay/statuses/", pay.read_statuses, name="read_statuses"),
    path("pay/files/<slug:file>.csv", pay.download, name="payment_file"),
    path("raters/<slug:pseudonym>/resume-link/", raters.resume_link, name="resume_link"),
    path("raters/<slug:pseudonym>/erase/", raters.erase_rater, name="erase_rater"),
]
