"""Each text is stored once, and who said it is stored with it."""

import pytest
from django.db import connection

from annotation.models import Context, Turn
from tests.campaigns import launch_file
from tests.chats import GENERIC, Chatter, chat_keys, warm
from tests.task_types import write_task_campaign


def times_stored(text):
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return sum(str(cursor.execute(f"SELECT * FROM {table}").fetchall()).count(text) for table in tables)


@pytest.mark.parametrize("task", ["static", "pairwise", "write"])
def test_items_and_jobs_copy_no_context_or_reply(task, launch):
    launch(task=task, ready=["alpha", "beta", "gamma"], bots={"plain": GENERIC})
    assert (times_stored("What about c1?"), times_stored("a says 1")) == (1, 1)


@pytest.mark.parametrize("task", ["review", "pairwise"])
def test_items_copy_no_transcript(task, db, tmp_path):
    path = write_task_campaign("review", tmp_path)
    path.write_text(path.read_text().replace("task: review", f"task: {task}"))
    assert launch_file(path).items.filter(kind="work").exists()
    assert times_stored("a0 reply 1") == 1


def test_a_chats_turns_name_their_author_and_what_they_answer_and_its_jobs_copy_none(launch):
    campaign = warm(launch(**chat_keys()))
    Chatter(campaign.rater_path).start().say("My first words").hear().answer().chat(2)
    assert times_stored("My first words") == 1
    turns = list(Turn.objects.all())
    assert [turn.answers for turn in turns] == [None, *turns[:-1]]
    assert [turn.author.bot_id for turn in turns] == [campaign.bots.get().pk, None] * 3 + [
        campaign.bots.get().pk
    ]
    assert turns[1].author.assignment.rater == campaign.raters.get()


def test_a_contexts_last_message_is_the_users(launch):
    launch(contexts=None, ready=[], task="write")
    roles = {tuple(message["role"] for message in context.messages) for context in Context.objects.all()}
    assert roles == {("user",), ("assistant", "user"), ("user", "assistant", "user")}
