import pytest
from django.apps import apps

from annotation.actions.erasure import erase
from annotation.actions.snapshots import cached_results
from annotation.models import Judgement, Rater, Snapshot
from tests.campaigns import run_jobs
from tests.paying import PAY, ledger
from tests.visitor import Visitor


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_app_config("annotation").get_models()])


def withdraw(visitor):
    page = Visitor(visitor.page.select_one("#withdraw")["href"], visitor.client)
    return page.press("withdraw")


@pytest.mark.parametrize("steps", range(5))
def test_a_rater_can_withdraw_from_every_page_after_consent(launch, steps):
    campaign = launch(contexts=1, ready=["alpha"], screening={"tutorial": steps == 2})
    visitor = Visitor(campaign.rater_path)
    assert not visitor.page.select_one("#withdraw")
    visitor.press("consent")
    if steps:
        visitor.press("start")
    if steps == 3:
        visitor.press("skip", note="My name is Ada")
    elif steps in (2, 4):
        visitor.answer()
    assert "have been erased" in withdraw(visitor).text
    rater = Rater.objects.get()
    assert not [*rater.assignments.all(), *rater.screening_answers.all()]


def test_withdrawal_frees_the_labels_keeps_the_pay_and_cannot_be_used_to_start_again(launch):
    campaign = launch(raters_per_item=1, recruit={"id_parameter": "who"}, pay=PAY)
    visitor = Visitor(f"{campaign.rater_path}?who=ada-17").start().answer().answer()
    cached_results(campaign)
    withdraw(visitor)

    assert not [*Judgement.objects.all(), *Snapshot.objects.all()]
    assert (ledger(), campaign.payments.get().worker) == ([("direct", 60, "owed")], "ada-17")
    assert "have been erased" in visitor.open().text
    assert Visitor(visitor.address).status == 403
    assert len(Visitor(f"{campaign.rater_path}?who=bo").start().answer_all()) == 6


def test_with_nothing_owed_the_id_goes_at_once(launch):
    Visitor(f"{launch(recruit={'id_parameter': 'who'}).rater_path}?who=ada-17").start().answer()
    erase(Rater.objects.get(), "ann")
    assert "ada-17" not in everything_stored()


def test_written_replies_go_from_later_campaigns_too_but_not_those_for_another_study(launch):
    keys = {"contexts": 2, "recruit": {"id_parameter": "who"}}
    for name, texts in (("writing", ["I live on Elm Row", "a says 1"]), ("elsewhere", ["Kept", "Kept"])):
        visitor = Visitor(f"{launch(name=name, task='write', ready=[], **keys).rater_path}?who=ada").start()
        while visitor.has_questions:
            visitor.answer(reply=texts["c1?" in visitor.text])
    rating = launch(name="rating", source="writing", ready=["alpha"], pay=PAY, **keys)
    launch(name="pairs", task="pairwise", source="rating", ready=[], **keys)
    Visitor(f"{rating.rater_path}?who=bo").start().answer_all()

    erase(Rater.objects.get(campaign__name="writing"), "ann")
    assert "Elm Row" not in everything_stored()
    assert "Kept" in everything_stored()
    left = rating.items.filter(kind="work")
    assert [(item.bot.name, item.other_bots, item.taken) for item in left] == [("alpha", [], 1)] * 2
    assert ledger() == [("direct", 75, "owed")]


def test_a_chat_goes_from_its_review_too(launch, monkeypatch):
    monkeypatch.setattr("annotation.tasktypes.chat.cold_bots", lambda campaign: [])
    keys = {"ready": [], "turns": [2, 2], "chats_per_bot": 2, "items_per_rater": 1}
    chat = launch(name="chat", task="chat", bots={"generic": {"backend": "generic"}}, **keys)
    for message in ("I live on Elm Row", "Nice weather"):
        visitor = Visitor(chat.rater_path).start()
        visitor.post(visitor.hidden_fields("[name=message]") | {"message": message})
        run_jobs()
        assert visitor.open().answer().code
    review = launch(name="review", task="review", source="chat", ready=[])

    erase(chat.raters.earliest("pk"), "ann")
    assert "Elm Row" not in everything_stored()
    assert (review.transcripts.count(), review.items.filter(kind="work").count()) == (1, 1)
