import re

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from annotation.campaigns.uploads import MAX_REQUEST_MEGABYTES
from annotation.models import ApiToken
from annotation.researchers.accounts import give_password
from tests.researcher import Researcher, run_worker, upload
from tests.visitor import Visitor

PUBLIC = {"/", "/sign-out/", "/api/", "/api/docs", "/api/openapi.json"}
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def routes(patterns=None, prefix="/"):
    for entry in patterns or get_resolver().url_patterns:
        route = prefix + re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(entry.pattern).lstrip("^"))
        yield from routes(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


@pytest.fixture
def study(ada, launch):
    """Every address of the site but the raters' own, filled in for a campaign of Ada's that has labels."""
    campaign = launch(owner=ada.user, pay={"currency": "GBP", "hourly": 9})
    visitor = Visitor(campaign.rater_path).start().answer()
    values = {
        "name": "pilot",
        "pseudonym": campaign.raters.get().pseudonym,
        "number": ApiToken.objects.get().pk,
    }
    fill = lambda match: str(values.get(match[1], "judgements.csv" if "path" in match[0] else "1"))  # noqa: E731
    paths = {re.sub(r"<(?:\w+:)?(\w+)>", fill, route) for route in routes() if not route.startswith("/r/")}
    assert len(paths) > 45
    return sorted(paths - PUBLIC), visitor


def walk(client, paths):
    """Return each answer's status, having checked that it gave nothing away and changed nothing."""
    statuses = set()
    with CaptureQueriesContext(connection) as queries:
        for path in paths:
            for method in METHODS:
                response = client.generic(method, path)
                assert b"alpha" not in response.content
                is_sent_to_sign_in = response.get("Location", "").startswith("/?next=")
                statuses.add("sign-in" if is_sent_to_sign_in else response.status_code)
    writes = [query["sql"] for query in queries if re.match("INSERT|UPDATE|DELETE", query["sql"])]
    assert [sql for sql in writes if "apitoken" not in sql] == []
    return statuses


def test_a_stranger_and_a_rater_are_turned_away_from_every_address(study):
    paths, visitor = study
    visitor.client.handler.enforce_csrf_checks = False
    for client in (Client(), visitor.client):
        assert walk(client, paths) == {"sign-in", 401, 405}


def test_to_another_researcher_the_campaign_and_the_site_page_do_not_exist(study):
    paths, bob = study[0], Researcher("bob")
    assert walk(bob.client, [path for path in paths if path.startswith(("/c/", "/site/"))]) == {404}
    # 422 is for a missing body, which is noticed before the campaign is looked for.
    assert walk(bob.api, [path for path in paths if path.startswith("/api/campaigns/")]) == {404, 405, 422}
    for method, path, body in [("put", "state", {"state": "closed"}), ("patch", "caps", {"places": 1})]:
        assert (
            getattr(bob.api, method)(f"/api/campaigns/pilot/{path}", body, "application/json").status_code
            == 404
        )
    assert bob.api.post("/api/campaigns/pilot/bots", {"bot": "b", "settings": "{}"}).status_code == 404
    assert "pilot" not in bob.open("/").text + bob.open("/new/").html
    assert bob.api.get("/api/campaigns").json() == []


def test_the_owner_can_open_every_page(study, ada, no_drawing):
    ada.open("/c/pilot/results/")
    run_worker()
    for path in study[0]:
        if path.startswith("/c/") and "/files/" not in path:
            assert ada.client.get(path, follow=True).status_code in (200, 405), path


def test_nobody_revokes_anothers_token_or_joins_their_campaign(study, launch):
    bob = Researcher("bob")
    launch(owner=bob.user, name="own")
    bob.post(f"/account/tokens/{ApiToken.objects.earliest('pk').pk}/revoke/")
    assert ApiToken.objects.count() == 2
    assert bob.open("/c/own/results/?with=pilot").status == 404
    assert bob.api.get("/api/campaigns/own/export?with=pilot").status_code == 404


def test_a_member_works_on_the_campaign_until_removed_but_chooses_no_members(ada, launch):
    launch(owner=ada.user)
    bob, _ = Researcher("bob"), Researcher("cy")
    ada.post("/c/pilot/settings/members/", add="bob")
    assert "Paused" in bob.post("/c/pilot/state/", state="paused").text
    assert "Only the owner" in bob.post("/c/pilot/settings/members/", add="cy").errors
    assert "No researcher is called dee" in ada.post("/c/pilot/settings/members/", add="dee").errors
    ada.post("/c/pilot/settings/members/", remove="bob")
    assert bob.open("/c/pilot/").status == 404


def test_guessing_locks_one_name_out_and_not_the_class_at_that_address(db, settings):
    passwords = {name: give_password(name) for name in ("ada", "bob")}

    def sign_in(name, password):
        return Client().post("/", {"username": name, "password": password}).status_code

    statuses = [sign_in("ada", "wrong") for _ in range(settings.AXES_FAILURE_LIMIT)]
    assert statuses == [200] * (len(statuses) - 1) + [429]
    assert sign_in("ada", passwords["ada"]) == 429
    assert sign_in("bob", passwords["bob"]) == 302


def test_a_password_can_be_changed_but_not_to_a_weak_one(db):
    ada = Researcher("ada")
    ada.user.set_password("the old password")
    ada.user.save()
    ada.client.force_login(ada.user, "django.contrib.auth.backends.ModelBackend")

    def change(new):
        return ada.post("/account/", old_password="the old password", new_password1=new, new_password2=new)

    assert "too common" in change("password123").errors
    assert "has been changed" in change("seven quiet herons").text
    assert User.objects.get().check_password("seven quiet herons")


def test_a_token_is_shown_once_stored_hashed_and_ends_with_revocation_or_lost_access(ada):
    secret = ada.post("/account/tokens/", label="nightly").texts("#token")[0]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert script.get("/api/campaigns").status_code == 200
    assert secret not in ada.open("/account/").html + str(list(ApiToken.objects.values()))
    ada.post(f"/account/tokens/{ApiToken.objects.get(label='nightly').pk}/revoke/")
    assert script.get("/api/campaigns").status_code == 401

    Researcher("root", superuser=True).post("/site/researchers/bar/", username="ada")
    assert ada.api.get("/api/campaigns").status_code == 401
    assert "Sign in" in ada.open("/account/").texts("h1")


def test_a_superuser_adds_a_researcher_who_can_then_sign_in(db):
    password = (
        Researcher("root", superuser=True).post("/site/researchers/", username="eve").texts("#password")[0]
    )
    assert Client().post("/", {"username": "eve", "password": password}).status_code == 302
    assert not User.objects.get(username="eve").is_superuser


@pytest.mark.parametrize("path", ["/new/file/", "/api/campaigns"])
def test_a_request_past_the_limit_is_refused_unread(ada, path):
    size = str(MAX_REQUEST_MEGABYTES * 1_000_000 + 1)
    response = ada.client.post(path, {"campaign": upload("a.yaml", "name: a")}, CONTENT_LENGTH=size)
    assert (response.status_code, response.wsgi_request._read_started) == (413, False)
    assert b"50 MB" in response.content


def test_ended_access_takes_tokens_and_rights_for_good(db):
    root, eve = Researcher("root", superuser=True), Researcher("eve", superuser=True)
    root.send(root.open("/site/").form("End access"))
    password = root.send(root.form("Make a password"), username="eve").texts("#password")[0]
    assert eve.api.get("/api/campaigns").status_code == 401
    assert "Sign in" in eve.open("/account/").texts("h1")
    assert eve.post("/", username="eve", password=password).open("/account/").texts("h1") == ["Your account"]
    assert eve.open("/site/").status == 404


def test_tokens_left_by_an_earlier_release_do_not_come_back_with_a_password(ada):
    User.objects.update(is_active=False)
    give_password("ada")
    assert ada.api.get("/api/campaigns").status_code == 401


def test_superuser_rights_are_given_and_removed_but_not_ones_own(ada):
    root = Researcher("root", superuser=True)
    root.send(root.open("/site/").form("Make superuser"))
    assert ada.open("/site/").status == 200
    removal = root.form("Remove superuser")
    root.send(removal)
    assert ada.open("/site/").status == 404
    assert root.send(removal, username="root").status == 404

    for options, is_superuser in (([], True), (["--no-superuser"], False)):
        call_command("researcher", "root", *options)
        assert User.objects.get(username="root").is_superuser == is_superuser


def test_a_reload_makes_no_second_password_or_token(ada):
    root = Researcher("root", superuser=True)
    form = root.open("/site/").form("Make a password")
    password = root.send(form, username="eve").texts("#password")[0]
    assert "cannot be shown again" in root.send(form, username="eve").errors
    assert User.objects.get(username="eve").check_password(password)
    assert root.send(root.form("Make a password"), username="eve").texts("#password") != [password]

    form = ada.open("/account/").form("Make a token")
    ada.send(form, label="nightly").send(form, label="nightly")
    assert ApiToken.objects.filter(label="nightly").count() == 1


@pytest.mark.parametrize("is_referred", [True, False])
def test_a_button_pressed_after_the_sign_in_expired_leads_back_to_its_page(ada, launch, is_referred):
    campaign, password = launch(owner=ada.user), give_password("ada")
    ada.client.handler.enforce_csrf_checks = True
    ada.send(ada.open("/c/pilot/bots/").form("Sign in"), username="ada", password=password)
    pause = ada.form("Pause")
    Session.objects.all().delete()

    ada.send(pause) if is_referred else ada.post(pause.address, **pause.fields)
    assert "nothing was changed" in ada.errors
    ada.send(ada.form("Sign in"), username="ada", password=password)
    assert (ada.status, ada.address) == (200, "/c/pilot/bots/" if is_referred else "/c/pilot/")

    assert "from an earlier sign-in" in ada.send(pause).errors
    campaign.refresh_from_db()
    assert (ada.address, campaign.state) == ("/c/pilot/bots/", "open")
