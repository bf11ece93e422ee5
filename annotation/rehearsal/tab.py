"""A simulated rater's browser tab. It makes the requests that the page's own script makes."""

import html
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp

from botrunner.errors import InputError

# These read only our own templates; a parser would cost the driver more than a label costs the server.
_HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')
_FRAGMENT = {"X-Fragment": "1"}


class Tab:
    def __init__(self, session: aiohttp.ClientSession, link: str) -> None:
        self.session = session
        self.link = link
        self.page = ""

    async def open(self) -> None:
        """Load the link, which must lead to a simulated campaign: made-up labels never join real ones."""
        async with self.session.get(self.link) as response:
            page = await response.text()
        if "data-simulated" not in page:
            raise InputError(
                f"{self.link} is not a campaign with `simulated: true`, so nothing was sent to it."
            )
        self.page = page.partition('<div id="page">')[2].partition('<p id="saving"')[0]

    async def refresh(self) -> None:
        async with self.session.get(self.link.partition("?")[0], headers=_FRAGMENT) as response:
            self.page = await response.text()

    async def send(self, marker: str, fields: Mapping[str, str] | None = None) -> None:
        """Fill in and send the form whose markup holds the marker."""
        at = self.page.index(marker)
        form = self.page[self.page.rindex("<form", 0, at) : self.page.index("</form>", at)]
        data = {name: html.unescape(value) for name, value in _HIDDEN.findall(form)} | dict(fields or {})
        async with self.session.post(self.link.partition("?")[0], data=data, headers=_FRAGMENT) as response:
            self.page = await response.text()

    async def press(self, action: str) -> None:
        await self.send(f'name="action" value="{action}"')

    async def answer(self, answers: Mapping[str, str]) -> None:
        await self.send('class="question ', answers)

    @property
    def has_questions(self) -> bool:
        return 'class="question ' in self.page


@asynccontextmanager
async def new_tab(link: str) -> AsyncIterator[Tab]:
    """Open the link in a browser that has no cookies yet. Any answer of 400 or above raises."""
    cookies = aiohttp.CookieJar(unsafe=True)  # else it drops cookies from a numeric address
    async with aiohttp.ClientSession(cookie_jar=cookies, raise_for_status=True) as session:
        tab = Tab(session, link)
        await tab.open()
        yield tab
