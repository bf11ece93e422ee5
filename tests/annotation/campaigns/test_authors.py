"""What raters wrote, in the campaigns that rate it."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from annotation.campaigns import launching, lifecycle
from annotation.campaigns.exclusion import exclude, reinstate
from annotation.campaigns.items import store_items
from annotation.erasure.erasing import erase
from annotation.extensions.tasks import task_of
from annotation.models import Campaign, Person
from annotation.results.judgements import judgements_table
from annotation.results.progress import campaign_progress
from annotation.results.replies import campaign_notes
from annotation.results.stalls import find_stalls
from annotation.spec.campaign_file import read_campaign
from tests.campaigns import write_campaign
from tests.chats import GENERIC, Chatter, chat_keys, let_leases_lapse, rows_of, warm
from tests.visitor import Visitor

WRITE = {"name": "writing", "task": "write", "contexts": 1, "ready": ["alpha"]}
RATE = {"name": "rating", "source": "writing", "contexts": 1, "ready": []}
REVIEW = {"name": "second", "task": "review", "source": "pilot", "contexts": None, "ready": []}
PAIRS = REVIEW | {"task": "pairwise"}
BY_ID = {"recruit": {"id_parameter": "pid"}}


@pytest.fixture
def relaunch(tmp_path):
    def again(**keys):
        campaign = Campaign.objects.get(name=keys["name"])
        lifecycle.amend(campaign, read_campaign(write_campaign(tmp_path, **keys)))
        launching.launch(campaign)

    return again


@pytest.fixture
def chats(launch):
    """Two bots, with two chats each."""
    campaign = warm(launch(**chat_keys(bots={"one": GENERIC, "two": GENERIC}, turns=[2, 2])))
    for number in range(4):
        Chatter(campaign.rater_path).start().say(f"Message {number}").hear().answer()
    return campaign


def write(campaign, text, query=""):
    return Visitor(campaign.rater_path + query).start().answer(reply=text)


def work(campaign):
    return campaign.items.filter(kind="work")


def assigned(campaign, client=None, query=""):
    return sorted(Visitor(campaign.rater_path + query, client).start().answer_all())


def counted(campaign):
    return {row["item"] for row in rows_of(judgements_table(campaign)) if not row["left_out"]}


@pytest.mark.parametrize(("keys", "answers", "items"), [(REVIEW, {}, 4), (PAIRS, {"better": "tie"}, 2)])
def test_an_excluded_authors_chat_leaves_dealing_and_scores(launch, chats, keys, answers, items):
    second, author = launch(**keys), chats.raters.first()

    def rate():
        return len(Chatter(second.rater_path).start().answer_all(**answers))

    assert rate() == items
    exclude(author, "Careless")
    assert (len(counted(second)), rate()) == (items - 1, items - 1)
    assert campaign_progress(second).places.left == 3 * (items - 1)
    assert launch(**REVIEW | {"name": "third", "source": "second"}).transcripts.count() == 3
    reinstate(author)
    assert (len(counted(second)), rate()) == (items, items)


def test_an_excluded_writers_reply_leaves_and_another_takes_its_place(launch, relaunch):
    writing = launch(**WRITE)
    write(writing, "Spam")
    rating = launch(**RATE)
    assert assigned(rating) == ["Spam", "a says 0"]
    exclude(writing.raters.get(), "Spam")
    assert (assigned(rating), len(counted(rating))) == (["a says 0"], 1)
    write(writing, "Better")
    relaunch(**RATE)
    reinstate(writing.raters.first())
    assert (assigned(rating), len(counted(rating))) == (["Better", "a says 0"], 2)


def test_labels_on_an_excluded_authors_reply_do_not_finish_a_campaign(launch):
    writing = launch(**WRITE | {"ready": []})
    write(writing, "Spam")
    rating = launch(**RATE, raters_per_item=1)
    assert (assigned(rating), campaign_progress(rating).is_finished) == (["Spam"], True)
    exclude(writing.raters.get(), "Spam")
    progress = campaign_progress(rating)
    assert (progress.is_finished, progress.places.done) == (False, 0)
    for rating.state in ("open", "paused", "closed"):
        assert "nothing_to_rate" in dict(find_stalls(rating, progress))


def test_a_reply_that_a_bot_gave_too_still_counts_for_the_bot(launch):
    writing = launch(**WRITE)
    write(writing, "a says 0")
    rating = launch(**RATE)
    exclude(writing.raters.get(), "Copied")
    assert assigned(rating) == ["a says 0"]
    assert {(row["bot"], row["left_out"]) for row in rows_of(judgements_table(rating))} == {
        ("alpha", ""),
        ("human", "excluded author"),
    }


@pytest.mark.parametrize(("is_rated", "kept"), [(False, "Hello"), (True, "Helo")])
def test_a_corrected_reply_is_taken_unless_raters_have_had_the_old_one(launch, relaunch, is_rated, kept):
    keys = {"contexts": 2, "ready": ["alpha"]}
    writer = write(launch(**WRITE | keys), "Helo")
    rating = launch(**RATE | {"contexts": 2})
    if is_rated:
        assigned(rating)
    writer.open("?correct").answer(reply="Hello")
    relaunch(**RATE | {"contexts": 2})
    assert assigned(rating) == [kept, "a says 0", "a says 1"]


@pytest.mark.parametrize(("first", "second"), [({}, BY_ID), (BY_ID, {})])
def test_nobody_is_dealt_their_own_text_under_another_id(launch, first, second):
    writing = launch(**WRITE, **first)
    writer = write(writing, "Mine", "?pid=ann")
    rating = launch(**RATE, **second)
    assert assigned(rating, writer.client, "?pid=ann") == ["a says 0"]
    assert assigned(rating, query="?pid=bob") == ["Mine", "a says 0"]
    for rater in writing.raters.get(), *rating.raters.all():
        erase(rater)
    assert not Person.objects.exclude(aliases=None).exists()


def test_two_ids_in_one_browser_stay_two_people(launch):
    writer = write(launch(**WRITE, **BY_ID), "Mine", "?pid=ann")
    assert assigned(launch(**RATE, **BY_ID), writer.client, "?pid=bob") == ["Mine", "a says 0"]


@pytest.mark.parametrize(("task", "for_others"), [("static", 2), ("pairwise", 3)])
def test_nobody_is_dealt_their_own_words_from_a_bots_mouth(launch, relaunch, task, for_others):
    writing = launch(**WRITE | {"ready": ["alpha", "beta"]})
    rating = launch(**RATE, task=task)
    writer = write(writing, "a says 0")
    relaunch(**RATE, task=task)
    answers = {"better": "tie"} if task == "pairwise" else {}
    own = Visitor(rating.rater_path, writer.client)
    assert assigned(rating, writer.client) == ["b says 0"] if task == "static" else "finished" in own.text
    assert len(Visitor(rating.rater_path).start().answer_all(**answers)) == for_others


def test_a_text_that_is_erased_while_items_are_being_made_is_not_stored(launch, tmp_path):
    writing = launch(**WRITE)
    write(writing, "Forget me")
    rating = lifecycle.create_draft(read_campaign(write_campaign(tmp_path, **RATE)))
    items = task_of(rating).items(rating)
    erase(writing.raters.get())
    store_items(rating, items)
    assert [item.stimulus["reply"] for item in work(rating)] == ["a says 0"]


def test_a_write_campaign_does_not_call_its_raters_replies_missing(launch):
    assert not [note for note in campaign_notes(launch(**WRITE)) if "has no reply" in note]


@pytest.mark.parametrize("is_from_the_release", [False, True])
def test_pairs_stay_as_they_are_after_a_withdrawal(launch, relaunch, chats, is_from_the_release):
    pairs = launch(**PAIRS)
    erase(chats.raters.get(person=pairs.transcripts.filter(round=0).first().author))
    if is_from_the_release:
        stored = work(pairs).get()
        sides = dict(zip(stored.bot_ids, stored.stimulus.values(), strict=True))
        work(pairs).update(content={"turns": [], "sides": sides}, transcript=None, other_transcript=None)
        pairs.transcripts.update(round=None)
        import_module("annotation.migrations.0005_complete_stored_campaigns")._recover_rounds(pairs)
        import_module("annotation.migrations.0010_stimuli_once").refer_to_stimuli(
            apps, connection.schema_editor()
        )
        assert (work(pairs).get().content, work(pairs).get().stimulus) == ({}, stored.stimulus)
    (kept,) = work(pairs).values_list("key", flat=True)
    relaunch(**PAIRS)
    assert list(work(pairs).values_list("key", flat=True)) == [kept]
    Chatter(chats.rater_path).start().chat(1)
    relaunch(**PAIRS)
    assert sorted(item.context_key for item in work(pairs)) == ["round-1", "round-2"]


def test_a_chat_that_was_resumed_after_it_was_taken_stays_as_it_was_taken(launch, relaunch):
    chats = warm(launch(**chat_keys(turns=[4, 4])))
    chatter = Chatter(chats.rater_path).start().chat(1)
    let_leases_lapse()
    lifecycle.change_state(chats, "closed")
    review = launch(**REVIEW)
    lifecycle.change_state(chats, "open")
    assert chatter.open().chat(1).code
    relaunch(**REVIEW)
    assert [list(item.judged) for item in work(review)] == [[2]]


def test_chats_from_given_prompts_are_paired_by_prompt_and_keep_their_ids(launch, relaunch, tmp_path):
    def write_chats(**prompts):
        records = (
            {
                "id": f"{bot}-{n}",
                "bot": bot,
                "messages": [{"role": "user", "content": f"Q{n}"}, {"role": "assistant", "content": bot}],
            }
            for bot, numbers in prompts.items()
            for n in numbers
        )
        (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, records)))
        return PAIRS | {"source": "chats.jsonl", "items_per_rater": 100}

    pairs = launch(**write_chats(a=range(20), b=[*range(19), 99]))
    relaunch(**write_chats(a=range(20), b=[*range(19), 99], c=range(5, 10)))
    Visitor(pairs.rater_path).start().answer_all(better="tie")
    met = sorted(
        sorted([row["conversation"], row["opponent_conversation"]])
        for row in rows_of(judgements_table(pairs))
    )
    alike = [[f"a-{n}", f"b-{n}"] for n in range(19)] + [
        [f"{bot}-{n}", f"c-{n}"] for bot in "ab" for n in range(5, 10)
    ]
    assert met == sorted([*alike, ["a-19", "b-99"]])


@pytest.mark.parametrize("remove", [lambda rater: exclude(rater, "Spam"), erase])
def test_a_reinstated_writers_reply_comes_back_when_its_replacement_goes(launch, remove):
    writing = launch(**WRITE)
    write(writing, "First")
    exclude(first := writing.raters.get(), "By mistake")
    write(writing, "Second")
    reinstate(first)
    remove(writing.raters.latest("pk"))
    assert assigned(launch(**RATE)) == ["First", "a says 0"]
