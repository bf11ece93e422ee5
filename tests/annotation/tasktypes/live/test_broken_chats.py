"""Raters leave bad chats, so a later campaign that took only the completed ones would flatter a bot."""

from annotation.campaigns.lifecycle import change_state
from annotation.extensions.tasks import task_of
from annotation.models import Conversation
from annotation.results.figures import campaign_results
from annotation.results.judgements import judgements_table
from annotation.tasktypes.transcripts import transcripts_of
from tests.chats import GENERIC, Chatter, chat_keys, let_leases_lapse, rows_of, warm


def test_a_review_takes_chats_that_broke_off_once_they_cannot_be_resumed(launch):
    chats = warm(launch(**chat_keys(turns=[4, 4])))
    Chatter(chats.rater_path).start().chat(2)
    Chatter(chats.rater_path).start().say().hear().press("leave")
    Chatter(chats.rater_path).start().chat(1).press("skip", note="Rude").press("leave")
    Chatter(chats.rater_path).start().chat(1)
    let_leases_lapse()
    assert [chat.ending for chat in transcripts_of(chats)] == ["turn_limit", "rater_left"]

    change_state(chats, "closed")
    review = launch(name="review", task="review", ready=[], contexts=None, source="pilot")
    assert len(Chatter(review.rater_path).start().answer_all()) == 4
    endings = {row["chat_ending"] for row in rows_of(judgements_table(review))}
    assert endings == {"turn_limit", "rater_left", "abandoned"}
    assert campaign_results(chats, [review]).agreement["items"].tolist() == [3, 3]


def test_comparisons_take_completed_chats_and_count_the_others(launch):
    chats = warm(launch(**chat_keys(turns=[4, 4], bots={"one": GENERIC, "two": GENERIC})))
    for _ in range(2):
        Chatter(chats.rater_path).start().chat(2)
    for _ in range(2):
        Chatter(chats.rater_path).start().chat(1).press("leave")
    left = [chat.bot.name for chat in Conversation.objects.filter(ending="")]

    pairs = launch(name="pairs", task="pairwise", ready=[], contexts=None, source="pilot")
    assert pairs.items.count() == 1
    (note,) = task_of(pairs).notes(pairs)
    assert all(f"{left.count(bot)} of {bot}" in note for bot in left)
