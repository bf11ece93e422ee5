"""The console's addresses."""

from django.urls import path

from annotation.views.console import (
    accounts,
    bots,
    browse,
    campaigns,
    preview,
    raters,
    results,
    settings,
    site,
)

site_pages = [
    path("", accounts.home, name="home"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("account/", accounts.account, name="account"),
    path("account/tokens/", accounts.create_token, name="create-token"),
    path("account/tokens/<int:number>/revoke/", accounts.revoke_token, name="revoke-token"),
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
    path("results/", results.results, name="results"),
    path("exports/", results.exports, name="exports"),
    path("exports/<path:file>", results.download, name="download"),
    path("browse/", browse.browse, name="browse"),
    path("raters/", raters.raters, name="raters"),
    path("raters/<slug:pseudonym>/", raters.rater, name="rater"),
    path("raters/<slug:pseudonym>/exclude/", raters.exclude, name="exclude"),
    path("raters/<slug:pseudonym>/reinstate/", raters.reinstate, name="reinstate"),
    path("bots/", bots.bots, name="bots"),
    path("bots/try/", bots.try_bot, name="try-bot"),
    path("bots/remove/", bots.remove_bot, name="remove-bot"),
    path("settings/", settings.settings, name="settings"),
    path("settings/rules/", settings.revise, name="revise"),
    path("settings/members/", settings.change_members, name="members"),
    path("settings/clone/", settings.clone, name="clone"),
    path("settings/discard/", settings.discard, name="discard"),
]
