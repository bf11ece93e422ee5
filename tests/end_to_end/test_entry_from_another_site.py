"""Raters come by a link on a recruiting site, and browsers are sparing with cookies on such a visit."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.campaigns import write_campaign


@contextmanager
def recruiting_site(link):
    """To a browser, `localhost` is another site than the study's `127.0.0.1`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if self.path == "/go" else 200)
            self.send_header("Location", link)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            frame = f'<iframe src="{link}"></iframe>' if self.path == "/framed" else ""
            self.wfile.write(f'<a href="/go">Open the study</a>{frame}'.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def test_a_redirect_from_another_site_lets_a_rater_in_and_back_in_but_a_frame_does_not(site, browser):
    path = write_campaign(site.folder, contexts=1, recruit={"platform": "link", "id_parameter": "id"})
    link = site.serve("--no-worker").launch(path).partition("?")[0]
    page = browser.new_page()

    with recruiting_site(f"{link}?id=worker1") as address:

        def enter():
            page.goto(address)
            page.get_by_role("link", name="Open the study").click()

        enter()
        page.get_by_role("button", name="I agree").click()
        page.get_by_role("button", name="Start").click()
        page.wait_for_selector("form[data-instant]")
        page.keyboard.press("n")
        expect(page.locator("h1")).to_contain_text("Reply 2")

        enter()
        expect(page.locator("h1")).to_contain_text("Reply 2")

        with page.expect_event("requestfailed", lambda request: "worker1" in request.url) as framed:
            page.goto(f"{address}/framed")
        assert "BLOCKED_BY_RESPONSE" in framed.value.failure
    assert site.query("SELECT submitted FROM annotation_rater") == [(1,)]
