import pytest

from annotation.campaigns.launching import launch as relaunch
from annotation.campaigns.lifecycle import amend
from annotation.erasure.erasing import erase
from annotation.models import Judgement
from annotation.results.figures import campaign_results
from annotation.results.judgements import items_table, judgements_table
from annotation.spec.campaign_file import read_campaign
from annotation.tasktypes.transcripts import transcripts_table
from botrunner.errors import InputError
from tests.campaigns import write_campaign
from tests.chats import Chatter, chat_keys, rows_of, warm, write_transcripts
from tests.shared_data import shared_file

REVIEW = {"name": "second", "task": "review", "ready": []}


@pytest.fixture
def one_chat(launch, tmp_path):
    source = write_transcripts(tmp_path / "chats.jsonl", bots=["alpha"], chats=1, replies=3)
    return lambda **keys: launch(**REVIEW, source=source, **keys)


def test_each_reply_is_shown_without_what_followed_and_stored_as_it_is_labelled(one_chat):
    rater = Chatter(one_chat().rater_path).start()
    assert rater.bubbles == ["Q0", "a0 reply 0"]
    fields = rater.hidden_fields(".question") | {"sensible": "no"}
    rater.post(fields | {"turn": "5"}).post(fields).post(fields)
    assert list(Judgement.objects.values_list("turn", flat=True)) == [1, 1]
    assert rater.open().answer_all() == ["a0 reply 1", "a0 reply 2"]
    assert rater.code


def test_the_previous_label_can_be_changed_within_a_conversation_and_after_it(one_chat):
    rater = Chatter(one_chat().rater_path).start().answer(sensible="no")
    assert rater.undo().answer_all() == ["a0 reply 0", "a0 reply 1", "a0 reply 2"]
    assert rater.open("?correct").reply == "a0 reply 2"
    rater.answer(sensible="no")
    sensible = Judgement.objects.filter(question="sensible").order_by("turn")
    assert list(sensible.values_list("answer", flat=True)) == ["yes", "yes", "no"]


def test_a_half_reviewed_conversation_is_left_out_and_offered_again(one_chat):
    campaign = one_chat(raters_per_item=1, chat_questions=[{"name": "fun", "text": "Was it fun?"}])
    Chatter(campaign.rater_path).start().answer(sensible="no").press("leave")
    rater = Chatter(campaign.rater_path).start().answer().answer().answer()
    assert len(rater.bubbles) == 6
    assert rater.answer(fun="yes").code
    scores = campaign_results(campaign).scores.set_index("metric")["value"]
    assert (scores["sensible"], scores["fun"]) == (100, 100)


def test_a_review_of_a_chat_campaign_gives_agreement_and_nobody_their_own_chat(launch):
    chats = warm(launch(**chat_keys(turns=[4, 4])))
    author = Chatter(chats.rater_path).start().chat(2)
    Chatter(chats.rater_path).start().say().press("leave")
    review = launch(**REVIEW, source="pilot", raters_per_item=2)
    assert "finished" in Chatter(review.rater_path, author.client).text
    for answer in "yes", "no":
        assert len(Chatter(review.rater_path).start().answer_all(sensible=answer, specific="no")) == 2

    first, second = (
        {
            (row["item"], row["context"], row["bot"])
            for row in rows_of(judgements_table(campaign))
            if not row["left_out"]
        }
        for campaign in (chats, review)
    )
    assert first == second
    joined = campaign_results(chats, [review]).agreement.set_index("question")
    assert joined.loc["sensible", "observed"] == pytest.approx(100 / 3)


def test_a_second_launch_adds_new_conversations_and_refuses_changed_ones(one_chat, tmp_path):
    campaign = one_chat()
    file = read_campaign(write_campaign(tmp_path, **REVIEW, source="chats.jsonl"))
    write_transcripts(tmp_path / "chats.jsonl", chats=1, replies=3)
    amend(campaign, file)
    relaunch(campaign)
    assert campaign.items.filter(kind="work").count() == 2
    write_transcripts(tmp_path / "chats.jsonl", chats=1, replies=2)
    with pytest.raises(InputError, match="'alpha0' differs"):
        amend(campaign, file)


def test_all_published_meena_conversations_can_be_reviewed(launch):
    campaign = launch(**REVIEW, source=str(shared_file("meena/meena.txt")), items_per_rater=93)
    text = shared_file("meena/meena.txt").read_text()
    openers = text.count("\nMeena: Hi!\n") and sum(
        chat.turns[0]["speaker"] == "Meena" for chat in campaign.transcripts.all()
    )
    assert (campaign.transcripts.count(), len(rows_of(transcripts_table(campaign)))) == (93, 1_818)

    rater, labelled = Chatter(campaign.rater_path).start(), 0
    fields = rater.hidden_fields(".question") | {"sensible": "no"}
    for number in range(1, 94):
        for turn in campaign.raters.get().assignments.get(number=number).item.judged:
            page = rater.client.post(
                rater.address, fields | {"assignment": number, "turn": turn}, headers={"X-Fragment": "1"}
            )
            assert page.status_code == 200
            labelled += 1
    assert rater.open().code
    assert labelled == text.count("\nMeena: ") - openers
    assert campaign_results(campaign).scores.set_index("metric").loc["ssa", ["bot", "items"]].tolist() == [
        "meena",
        labelled,
    ]


def test_both_speakers_of_a_human_chat_make_the_human_baseline(launch, tmp_path):
    (tmp_path / "people.txt").write_text(
        "Human Conversation 1\nHuman 1: Hi!\nHuman 2: Hello\nHuman 1: Tea?\n"
    )
    campaign = launch(**REVIEW, source="people.txt")
    rater = Chatter(campaign.rater_path).start()
    assert "human" not in rater.text.lower()
    assert rater.answer_all() == ["Hello", "Tea?"]
    assert {row["bot"] for row in rows_of(items_table(campaign))} == {"human"}


def test_a_review_needs_finished_chats_and_no_bots(launch):
    launch(**chat_keys())
    with pytest.raises(InputError, match="no finished chats"):
        launch(**REVIEW, source="pilot")
    with pytest.raises(InputError, match="bots: "):
        launch(**REVIEW | {"ready": ["alpha"]}, source="pilot")
    with pytest.raises(InputError, match="nothing to review"):
        launch(**REVIEW)


@pytest.mark.parametrize("comes_back_by", ["answer", "open"])
def test_work_on_a_chat_whose_author_withdraws_is_paid_and_explained(launch, comes_back_by):
    chats = warm(launch(**chat_keys(chats_per_bot=1)))
    Chatter(chats.rater_path).start().chat(7).finish()
    review = launch(**REVIEW, source=chats.name, pay={"currency": "GBP", "hourly": 9})
    reviewer = Chatter(review.rater_path).start()
    for _ in range(6):
        reviewer.answer()

    erase(chats.raters.get())
    getattr(reviewer, comes_back_by)()
    assert "who wrote it withdrew. The replies that you had rated count as work done" in reviewer.text
    assert "You have earned £0.69" in reviewer.text
    assert not Judgement.objects.exists()
