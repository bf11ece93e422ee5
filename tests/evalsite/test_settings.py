import logging
import stat

import pytest
import redis
from django.core.exceptions import DisallowedHost
from django.db import OperationalError, connection

from annotation.models import Worker
from botrunner.errors import InputError
from evalsite.logs import Brief
from evalsite.services import broker_settings, database_settings
from tests.site import Site
from tests.visitor import Visitor


def test_the_deployment_check_is_clean_with_an_https_address(tmp_path):
    site = Site(tmp_path, EVALSITE_URL="https://ratings.example.org", DATABASE_URL="")
    checked = site.run("check", "--deploy", "--fail-level", "WARNING")

    assert "no issues (0 silenced)" in checked.stdout
    modes = [
        stat.S_IMODE((site.home / name).stat().st_mode) for name in ("", "secret-key", "evalsite.sqlite3")
    ]
    assert modes == [0o700, 0o600, 0o600]


@pytest.mark.parametrize(
    "name", ["EVALSITE_URL", "EVALSITE_SECRET_KEY", "EVALSITE_PROXIES", "EVALSITE_LOG_LEVEL"]
)
def test_a_wrong_variable_is_named(tmp_path, name):
    failed = Site(tmp_path, DATABASE_URL="", **{name: "wrong"}).run("doctor", check=False)
    assert failed.returncode == 1
    assert failed.stderr.startswith(f"evalsite: {name}")


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@db/site", "postgres://me:hunter2@db", "postgres://me:hunter2/x@db/site"]
)
def test_a_wrong_address_is_refused_without_quoting_its_password(tmp_path, url):
    for read in (lambda: database_settings(url, tmp_path), lambda: broker_settings(url, tmp_path, "site")):
        with pytest.raises(InputError, match="must have the form") as refusal:
            read()
        assert "hunter2" not in str(refusal.value)


def test_options_in_the_database_address_win(tmp_path):
    options = database_settings("postgresql://db/site?sslmode=require&connect_timeout=9", tmp_path)["OPTIONS"]
    assert (options["sslmode"], options["connect_timeout"]) == ("require", 9)


def test_sites_that_share_a_redis_have_keys_of_their_own(tmp_path):
    def prefix(host, database):
        return broker_settings(f"redis://{host}/0", tmp_path / host, database)[2]["global_keyprefix"]

    assert prefix("inside", "one") == prefix("outside", "one") != prefix("inside", "two")


def test_health_answers_under_any_host_name_and_over_plain_http(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True
    Worker.objects.create(name="one", queue="default")
    found = client.get("/health/", headers={"Host": "balancer.invalid"}).json()

    assert (found["status"], found["workers"]) == ("ok", 1)
    assert client.get("/", headers={"Host": "balancer.invalid"}).status_code == 400


def test_a_database_outage_gives_503_and_never_a_next_item(launch, client):
    def refuse(*arguments):
        raise OperationalError("the server has gone")

    visitor = Visitor(launch().rater_path).start()
    with connection.execute_wrapper(refuse):
        assert client.get("/health/").status_code == 503
        assert visitor.open().status == 503
    assert "may not have been saved" in visitor.text


def logged(brief, message, error=None):
    record = logging.LogRecord(
        "django", logging.ERROR, "", 0, message, (), error and (type(error), error, None)
    )
    return brief.filter(record) and logging.Formatter().format(record)


def test_logs_give_an_outage_one_line_and_a_bug_its_traceback():
    brief, outage = Brief(), OperationalError("disk is full\nmore")

    assert logged(brief, "Upkeep failed", outage) == "The database failed: disk is full"
    assert not logged(brief, "A request failed", outage)
    assert logged(brief, "Couldn't ack", redis.ConnectionError("refused")) == "The broker failed: refused"
    assert all("KeyError" in logged(brief, "Upkeep failed", KeyError()) for _ in range(2))
    assert "EVALSITE_URL" in logged(brief, "", DisallowedHost("Invalid HTTP_HOST header: 'lab'."))
    assert logged(brief, "Error: /r/abc/resume/s3cr-et_/") == "Error: /r/abc/resume/…/"
