"""What the site assumes of Prolific, as far as a draft can show it. Nothing is published or spent.

It always runs against the stand-in, and against a real account if PROLIFIC_TEST_TOKEN holds its token.
"""

import os
import secrets

import pytest

from annotation.extensions.platforms import entry_url
from annotation.models import Study
from annotation.recruiting.prolific import api, studies
from annotation.recruiting.prolific.offers import DRAFT
from tests.paying import PAY

REAL_ADDRESS = "https://api.prolific.com"
NOBODYS_ID = "0" * 24


@pytest.fixture(params=["stand-in", "real account"])
def account(request, prolific, settings, monkeypatch):
    if request.param == "real account":
        if not (token := os.environ.get("PROLIFIC_TEST_TOKEN")):
            pytest.skip("needs PROLIFIC_TEST_TOKEN")
        settings.PROLIFIC_URL = REAL_ADDRESS
        monkeypatch.setenv(api.TOKEN_VARIABLE, token)
    settings.PUBLIC_URL = "https://example.org"  # Prolific may refuse a link to the loopback address


@pytest.fixture
def campaign(account, launch):
    """With a draft, which is deleted afterwards."""
    pay = PAY | {"currency": os.environ.get("PROLIFIC_TEST_CURRENCY", "GBP")}
    campaign = launch(name=f"evalsite-test-{secrets.token_hex(4)}", recruit={"platform": "prolific"}, pay=pay)
    studies.allow_token(campaign, True)
    studies.create_study(
        campaign, "A test of evalsite: do not publish", "One line.\nAnd <another>.", 2, "test"
    )
    draft = f"studies/{Study.objects.get().external_id}"
    yield campaign
    api.call("DELETE", draft)
    with pytest.raises(api.ProlificError, match="refused"):
        api.call("GET", draft)


def test_a_draft_keeps_what_it_was_given_and_can_be_found_changed_and_listed(campaign):
    study = studies.refresh_study(campaign)
    path = f"studies/{study.external_id}"
    found = api.call("GET", path)
    assert (study.status, study.places, study.reward) == (DRAFT, 2, 120)
    assert (found["external_study_url"], found["currency_code"]) == (
        entry_url(campaign),
        campaign.rules.pay.currency,
    )
    assert found["description"].count("<p>") == 2
    actions = {entry["code"]: entry["actions"][0]["action"] for entry in found["completion_codes"]}
    assert actions.pop(study.codes.pop("completed")) == "MANUALLY_REVIEW"
    assert actions == dict.fromkeys(study.codes.values(), "REQUEST_RETURN")

    assert studies.find_draft(campaign)["id"] == study.external_id
    assert api.call("PATCH", path, json={"total_available_places": 3})["total_available_places"] == 3
    assert list(api.submissions(study.external_id)) == []


def test_an_invented_submission_is_not_found(account):
    assert api.find_submission(NOBODYS_ID, NOBODYS_ID, NOBODYS_ID) is None
