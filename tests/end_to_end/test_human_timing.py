"""Raters type while pages change, tap twice, scroll with a finger and keep older tabs."""

import threading

import pytest
from playwright.sync_api import expect

from tests.botrunner.chat_server import chat_server, echo
from tests.campaigns import write_campaign, write_table
from tests.chats import chat_keys
from tests.site import Site
from tests.task_types import write_task_campaign

PHONE = {"width": 360, "height": 640}
TYPIST = 60  # ms from key to key
NOW = 1_900_000_000  # where a gap matters, the page's clock is set, so that a busy machine cannot stretch it
PATIENTLY = {"timeout": 60_000}
ARABIC = "Python هي لغة برمجة سهلة التعلم."
MIXED = [
    {"name": "sensible", "text": "Does it make sense?"},
    {"name": "specific", "text": "Is it specific?", "requires": "sensible"},
    {"name": "why", "text": "Why vague?", "type": "text", "requires": "specific", "when": ["no"]},
    {"name": "tone", "text": "Its tone?", "type": "choice", "choices": ["warm", "cold"], "optional": True},
    {"name": "polite", "text": "How polite?", "type": "slider", "ends": ["Rude", "Kind"]},
    {"name": "remark", "text": "Anything else?", "type": "text", "optional": True},
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    yield site.serve()
    site.server.kill()
    site.stop()


@pytest.fixture(scope="module")
def static(site):
    return site.launch(write_campaign(site.folder, name="static", contexts=40))


@pytest.fixture(scope="module")
def mixed(site):
    return site.launch(write_campaign(site.folder, name="mixed", contexts=10, questions=MIXED))


@pytest.fixture(scope="module")
def scale(site):
    question = {"name": "good", "text": "How good is it?", "type": "likert", "points": 10}
    path = write_campaign(site.folder, name="scale", contexts=4, ready=["alpha"], questions=[question])
    write_table(site.folder / "alpha.csv", ["id", "reply"], [(f"c{n}", ARABIC) for n in range(4)])
    return site.launch(path)


@pytest.fixture(scope="module")
def bot():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="module")
def chat(site, bot):
    keys = chat_keys(name="chat", bots={"hosted": bot.settings}, turns=[2, 28])
    return site.launch(write_campaign(site.folder, **keys))


@pytest.fixture
def hold_reply(bot):
    """Have the bot keep writing until the event that this returns is set."""
    released = threading.Event()
    bot.answer = lambda request: released.wait(60) and echo(request)
    yield released
    released.set()
    bot.answer = echo


@pytest.fixture
def enter(browser):
    """Bring a new rater to their first item."""
    errors = []

    def enter(link, **device):
        page = browser.new_context(viewport=PHONE, **device).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(link)
        page.get_by_role("button", name="I agree").click(**PATIENTLY)
        page.get_by_role("button", name="Start").click()
        page.wait_for_selector("#page .progress")
        page.wait_for_load_state()
        return page

    yield enter
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture
def stored(site):
    """The answers of the latest rater, in order."""
    query = """
        SELECT answer FROM annotation_judgement judgement
        JOIN annotation_assignment assignment ON assignment.id = judgement.assignment_id
        WHERE rater_id = (SELECT MAX(id) FROM annotation_rater) ORDER BY number, judgement.id
    """
    return lambda: [answer for (answer,) in site.query(query)]


def await_heading(page, text):
    expect(page.locator("#page h1")).to_contain_text(text)


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def say(page, message):
    page.fill("[name=message]", message)
    page.keyboard.press("Enter")
    page.wait_for_selector(".judged", **PATIENTLY)


def in_browser_storage(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")


def test_a_fast_rater_loses_no_key_and_corrects_with_u_y_n(enter, static, stored):
    page = enter(static)
    for number, keys in enumerate(["yy", "yn", "n"], start=2):
        page.keyboard.type(keys)
        await_heading(page, f"Reply {number}")
    expect(page.locator("#saving")).to_have_text("Saved your last answer: no")

    page.keyboard.type("uyn\n")
    expect(page.locator("#saving")).to_have_text("Saved your last answer: yes, no")
    # Also while the answer is still on its way.
    page.keyboard.type("ynuyy\n")
    expect(page.locator("#saving")).to_have_text("Saved your last answer: yes, yes")
    await_heading(page, "Reply 5")
    assert stored() == ["yes", "yes", "yes", "no", "yes", "no", "yes", "yes"]


def test_typing_on_an_item_labels_nothing_and_a_report_outlives_a_reload(enter, static, stored, site):
    page = enter(static)
    page.clock.install(time=NOW - 60)
    page.clock.pause_at(NOW)
    for key in "no, any":
        page.keyboard.type(key)
        page.clock.run_for(200)
    page.clock.resume()
    expect(page.locator("#saving")).to_contain_text("while you type")
    page.get_by_text("Skip and report this").click()
    page.keyboard.type("n y no")
    page.reload()
    expect(page.locator("[name=note]")).to_have_value("n y no")
    assert (stored(), page.locator(":checked").count()) == ([], 0)

    page.get_by_role("button", name="Skip and report").click()
    expect(page.locator("#saving")).to_have_text("Saved")
    assert site.query("SELECT note FROM annotation_assignment WHERE note <> ''") == [("n y no",)]
    assert "n y no" not in in_browser_storage(page)


def test_u_y_n_corrects_a_reply_in_a_review_too(enter, site, stored):
    page = enter(site.launch(write_task_campaign("review", site.folder, name="review")))
    page.keyboard.type("yy")
    page.wait_for_selector("[data-key=u]")
    page.keyboard.type("uyn")
    expect(page.locator("#saving")).to_have_text("Saved your last answer: yes, no")
    page.keyboard.type("hm")
    expect(page.locator("#saving")).to_contain_text("yes, no. Keys do not answer")
    assert stored() == ["yes", "no"]


def test_a_ten_point_scale_fits_a_phone_and_takes_1_0_for_10(enter, scale, stored):
    page = enter(scale)
    assert len({option.bounding_box()["y"] for option in page.locator("[name=good]").all()}) == 1
    reply = page.locator("#page .judged p")
    assert reply.evaluate("p => [getComputedStyle(p).direction, p.translate]") == ["rtl", False]
    for number, keys in enumerate(["10", "1", "7"], start=2):
        page.keyboard.type(keys, delay=150)
        await_heading(page, f"Reply {number}")
    assert stored() == ["10", "1", "7"]
    status, header = page.locator("#saving").bounding_box(), page.locator("#page").bounding_box()
    assert status["y"] + status["height"] <= header["y"]


@pytest.mark.parametrize("has_touch", [True, False])
def test_a_double_tap_labels_one_item(enter, static, stored, has_touch):
    page = enter(static, has_touch=has_touch)
    tap, slip = (page.touchscreen.tap, 12) if has_touch else (page.mouse.click, 1)
    page.keyboard.type("yy")
    await_heading(page, "Reply 2")
    x, y = centre(page, "[name=sensible][value=no]")
    page.clock.set_fixed_time(NOW)
    tap(x, y)
    await_heading(page, "Reply 3")
    page.clock.set_fixed_time(NOW + 0.45)
    tap(x + slip, y)
    assert page.locator(":checked").count() == 0
    page.clock.set_fixed_time(NOW + 1)
    tap(x, y)
    await_heading(page, "Reply 4")
    assert stored() == ["yes"] * 2 + ["no"] * 4


def test_a_double_tap_on_a_label_does_not_finish_the_chat(enter, chat):
    page = enter(chat, has_touch=True)
    say(page, "Hello")
    spot = centre(page, "[name=sensible][value=no]")
    page.clock.set_fixed_time(NOW)
    page.touchscreen.tap(*spot)
    page.wait_for_selector("[name=finish]")
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).name", spot) == "finish"
    page.touchscreen.tap(*spot)
    page.reload()
    expect(page.locator("[name=finish]")).to_be_visible()


def drag_finger(page, start, by):
    touch = page.context.new_cdp_session(page)
    for step in range(9):
        point = {"x": start[0] + by[0] * step / 8, "y": start[1] + by[1] * step / 8}
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_scrolling_past_a_slider_gives_no_answer_but_dragging_or_tapping_it_does(enter, mixed):
    page = enter(mixed, has_touch=True, is_mobile=True)
    answer = page.locator("[name=polite]")
    page.locator("[type=range]").scroll_into_view_if_needed()
    page.touchscreen.tap(*centre(page, "[type=range]"))
    expect(answer).to_have_value("50")
    drag_finger(page, centre(page, "[type=range]"), (200, 0))
    expect(answer).to_have_value("100")

    for before in ("30", ""):
        answer.fill(before)
        page.evaluate("scrollTo(0, 60)")
        drag_finger(page, (280, centre(page, "[type=range]")[1]), (0, -80))
        assert (page.evaluate("scrollY") > 60, answer.input_value()) == (True, before)


@pytest.mark.parametrize(
    "fault", [("[name=polite]", ""), ("[name=remark]", "x" * 2_001)], ids=["open", "long"]
)
def test_a_form_that_cannot_be_sent_does_not_stand_under_the_last_ones_saved(enter, mixed, fault):
    page = enter(mixed)
    for box, text in (("[name=remark]", "Fine"), fault):
        page.click("[name=sensible][value=no]")
        page.fill("[name=polite]", "5")
        page.fill(box, text)
        page.get_by_role("button", name="Save").press("Enter")
        expect(page.locator("#saving")).to_have_text(
            "Saved your last answer: no, 5" if text == "Fine" else ""
        )


def test_a_long_form_keeps_its_text_in_an_older_tab_too(enter, mixed, stored):
    page = enter(mixed)
    older = page.context.new_page()
    older.goto(mixed)
    older.fill("[name=polite]", "5")
    older.click("[name=sensible][value=no]")
    older.fill("[name=remark]", "From the older tab")

    page.bring_to_front()
    page.fill("[name=remark]", "x" * 2_001)
    page.reload()
    expect(page.locator(".length:visible")).to_have_text(
        "2,001 of 2,000 characters. Please shorten this by 1."
    )
    page.keyboard.type("yn")
    expect(page.locator("[data-name=why]")).to_be_visible()
    page.click("[name=sensible][value=no]")
    expect(page.locator("[data-name=why]")).to_be_hidden()
    page.click("[name=tone][value=warm]")
    page.get_by_label("No answer").click()
    page.fill("[name=remark]", "Fine")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("[data-name=polite]")).to_contain_text("Please answer")
    page.keyboard.type("70\n")
    await_heading(page, "Reply 2")

    older.bring_to_front()
    older.get_by_role("button", name="Save").click()
    expect(older.locator("#saving")).to_have_text("Not saved")
    expect(older.locator("#notice textarea")).to_have_value("From the older tab")
    assert stored() == ["no", "no", "70", "Fine"]


def test_typing_on_in_a_chat_writes_the_next_message_and_labels_nothing(enter, chat, stored):
    page = enter(chat)
    box = page.locator(".composer textarea")
    say(page, "Hello")
    page.keyboard.type("no I meant", delay=TYPIST)
    page.keyboard.press("Enter")
    expect(page.locator("[data-name=sensible]")).to_contain_text("Please answer")
    assert (box.input_value(), page.locator(":checked").count(), stored()) == ("no I meant", 0, [])

    page.keyboard.type("yn, this")
    expect(page.locator(".verdict:visible")).to_have_text("Your label: Sensible: yes Specific: no")
    expect(box).to_have_value("no I meant, this")
    page.keyboard.press("Enter")
    expect(page.locator("#page .judged p")).to_have_text("You said: no I meant, this", **PATIENTLY)
    page.keyboard.press("n")
    page.click("[name=finish]")
    expect(page.locator("#completion-code")).to_be_visible()
    assert stored() == ["yes", "no", "no", "no"]


@pytest.mark.parametrize("box", ["[name=note]", ".composer textarea"])
def test_what_is_typed_while_the_bot_writes_goes_on_when_it_has_replied(enter, chat, hold_reply, stored, box):
    page = enter(chat)
    page.keyboard.type("Hello\n")
    page.wait_for_selector("[data-reply-due]")
    if box == "[name=note]":
        page.get_by_text("Skip and report this").click()
    page.keyboard.type("so slow a")
    hold_reply.set()
    page.wait_for_selector(".judged", **PATIENTLY)
    page.keyboard.type("ny")
    assert (page.input_value(box), stored()) == ("so slow any", [])


def test_a_message_that_a_filter_stops_comes_back_to_be_rephrased(enter, chat, bot, monkeypatch):
    page = enter(chat)
    filtered = 400, {"error": {"code": "content_filter", "message": "Filtered"}}, {}
    monkeypatch.setattr(bot, "answer", lambda request: filtered if "Rude" in str(request) else echo(request))
    page.keyboard.type("Rude\n")
    expect(page.get_by_role("alert")).to_contain_text("put it another way", **PATIENTLY)
    expect(page.locator("[name=message]")).to_have_value("Rude")
    say(page, "Kind")
    expect(page.locator("#page .mine p")).to_have_text(["Kind"])


def test_an_older_tabs_message_stays_in_view_when_the_reply_comes(enter, chat, hold_reply):
    page = enter(chat)
    older = page.context.new_page()
    older.goto(chat)
    page.keyboard.type("First\n")
    page.wait_for_selector("[data-reply-due]")
    older.keyboard.type("Second\n")
    older.wait_for_selector("#notice")
    hold_reply.set()
    expect(older.locator("#page .judged p")).to_have_text("You said: First", **PATIENTLY)
    expect(older.locator("#notice textarea")).to_have_value("Second")


def test_plain_forms_store_no_untouched_slider_and_can_clear_a_choice(enter, mixed, stored):
    page = enter(mixed, java_script_enabled=False)
    for option in ("[name=sensible][value=no]", "[name=tone][value=warm]", ".no-answer"):
        page.click(option)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_have_text("Please answer “How polite?”")
    page.fill("[name=polite]", "0")
    page.get_by_role("button", name="Save").click()
    await_heading(page, "Reply 2")
    assert stored() == ["no", "no", "0"]


def test_a_long_reply_opens_at_its_start(enter, chat):
    page = enter(chat)
    say(page, "line\n" * 80)
    for _ in ("as it arrives", "after a reload"):
        assert 0 < page.locator("#page .judged p").bounding_box()["y"] < PHONE["height"] / 2
        page.reload()


def test_a_withdrawal_clears_what_the_browser_kept(enter, chat):
    page = enter(chat)
    page.keyboard.type("Elm Row")
    assert "Elm Row" in in_browser_storage(page)
    page.click("#withdraw")
    page.wait_for_load_state()
    erase = page.get_by_role("button", name="Withdraw and erase")
    # As the second half of a double click on the link would.
    assert not erase.evaluate(
        "it => it.dispatchEvent(new MouseEvent('click', {detail: 2, cancelable: true}))"
    )
    erase.click()
    await_heading(page, "have been erased")
    page.wait_for_load_state()
    assert "Elm Row" not in in_browser_storage(page)
