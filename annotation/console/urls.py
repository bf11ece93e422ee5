"""The console's addresses."""

from django.urls import path

from annotation.console import bots, browse, campaigns, preview, raters, site
from annotation.erasure.pages import erase_rater

site_pages = [
    path("", campaigns.home, name="home"),
    path("new/", campaigns.new_campaign, name="new"),
    path("new/file/", campaigns.upload_campaign, name="upload"),
    path("site/", site.site, name="site"),
    path("site/bots/remove/", site.unregister_bot, name="unregister-bot"),
    path("site/researchers/", site.admit_researcher, name="admit-researcher"),
    path("site/researchers/bar/", site.bar_researcher, name="bar-researcher"),
    path("site/researchers/rights/", site.change_rights, name="researcher-rights"),
]

campaign_pages = [
    path("", campaigns.overview, name="overview"),
    path("launch/", campaigns.launch, name="launch"),
    path("retry/", campaigns.retry_replies, name="retry"),
    path("state/", campaigns.change_state, name="state"),
    path("preview/", preview.preview, name="preview"),
    path("browse/", browse.browse, name="browse"),
    path("raters/", raters.raters, name="raters"),
    path("raters/<slug:pseudonym>/", raters.rater, name="rater"),
    path("raters/<slug:pseudonym>/exclude/", raters.exclude, name="exclude"),
    path("raters/<slug:pseudonym>/reinstate/", raters.reinstate, name="reinstate"),
    path("raters/<slug:pseudonym>/resume-link/", raters.resume_link, name="resume_link"),
    path("raters/<slug:pseudonym>/erase/", erase_rater, name="erase_rater"),
    path("recruiting/find/", raters.find, name="find_rater"),
    path("bots/", bots.bots, name="bots"),
    path("bots/try/", bots.try_bot, name="try-bot"),
    path("bots/remove/", bots.remove_bot, name="remove-bot"),
]
