"""A browser that keeps the pages that it has shown, as old tabs do."""

from dataclasses import dataclass
from functools import cache, cached_property

from bs4 import BeautifulSoup
from django.test import Client

from tests.forms import Form


@dataclass
class Page:
    address: str
    status: int
    html: str

    @cached_property
    def soup(self):
        return BeautifulSoup(self.html, "html.parser")

    @cached_property
    def _buttons(self):
        return [(button.text.strip(), button) for button in self.soup.find_all("button", disabled=False)]

    @property
    def text(self):
        return " ".join((self.soup.find("main") or self.soup).get_text(" ").split())

    @property
    def is_refusal(self):
        return self.status >= 400 or 'class="error" role="alert"' in self.html

    @property
    def complaint(self):
        found = self.soup.find(role="alert")
        return " ".join(found.text.split()) if found else ""

    def button(self, words, within=None):
        found = (button for label, button in self._buttons if label.startswith(words))
        return next(
            (button for button in found if within is None or button.find_parent("form") is within), None
        )

    def form(self, words, within=None):
        """What the button that begins with these words would send; None if there is none."""
        button = self.button(words, within)
        return button and Form.of(button, self.address)


@cache
def _handler():
    """Shared, because loading the middleware takes longer than a request."""
    return Client(enforce_csrf_checks=True).handler


class Browser:
    def __init__(self, **headers):
        self.client = Client(headers=headers)
        self.client.handler = _handler()
        self.owner = object()

    def window_on(self, address):
        """The same browser elsewhere on the site: Django's client would send cookies whatever their path."""
        window = Browser()
        window.owner = self.owner
        cookies = self.client.cookies.items()
        window.client.cookies.update(
            {name: kept for name, kept in cookies if address.startswith(kept["path"])}
        )
        return window

    def open(self, address, **headers):
        return self._page(self.client.get(address, follow=True, headers=headers))

    def send(self, form, fields=None, **headers):
        headers["Referer"] = f"http://testserver{form.page}"
        sent = form.fields | (fields or {})
        return self._page(self.client.post(form.address, sent, follow=True, headers=headers))

    def _page(self, response):
        assert response.status_code < 500
        return Page(response.request["PATH_INFO"], response.status_code, response.content.decode())
