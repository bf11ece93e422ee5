"""Where raters reach this site."""

from django.conf import settings

HEALTH_PATH = "/health/"


def site_url() -> str:
    """Return `EVALSITE_URL`, or else the address on which the local server last listened."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL
    noted = settings.LOCAL_URL_FILE
    return noted.read_text() if noted.exists() else "http://127.0.0.1:8000"
