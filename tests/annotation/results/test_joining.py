import json

import pytest

from annotation.extensions.tasks import task_of
from annotation.models import Rater
from annotation.results.figures import campaign_results, read_study
from annotation.tasktypes.live.tables import turns_table
from botrunner.errors import InputError
from tests.campaigns import add_bots, launch_file, write_campaign, write_table
from tests.chats import Chatter, chat_keys, rows_of, warm, write_transcripts
from tests.stopping import NO, YES, Hand, rate, rate_to_the_end

LIKE, UNLIKE = {"humanlike": "yes"}, {"humanlike": "no"}
LIKENESS = {"questions": ["humanlike"], "raters_per_item": 1}


def says(bot, number):
    return f"{bot} says {number}"


@pytest.fixture
def elsewhere(db, tmp_path):
    """Launch a campaign whose context `x0` is the usual `c0`. `replies` has each bot's texts, in order."""

    def launch(replies, name="other", **keys):
        (folder := tmp_path / name).mkdir()
        size = max(map(len, replies.values()))
        write_table(
            folder / "own.csv", ["id", "turn1"], [(f"x{n}", f"What about c{n}?") for n in range(size)]
        )
        rows = [(f"x{n}", bot, text) for bot, texts in replies.items() for n, text in enumerate(texts)]
        write_table(folder / "all.csv", ["id", "bot", "reply"], rows)
        path = write_campaign(folder, ready=[], name=name, source="all.csv", **keys)
        path.write_text(path.read_text().replace("contexts.csv", "own.csv"))
        return launch_file(path)

    return launch


def texts_of(initial, contexts=3):
    return [says(initial, number) for number in range(contexts)]


def alpha_wins(yes, no):
    return lambda item: yes if item.stimulus["reply"].startswith("a") else no


def scores(results, metric, column="value"):
    return results.scores[results.scores["metric"] == metric].set_index("bot")[column].to_dict()


def figures(results, *questions):
    """All that the results say of these questions alone."""
    document = results.to_json()
    return {
        table: [row for row in document[table] if row.get("metric", row.get("question")) in questions]
        for table in ("scores", "comparisons", "ranking", "agreement", "drift")
    }


def test_replies_are_matched_by_their_text_even_where_the_bots_have_swapped_names(launch, elsewhere):
    first = launch(raters_per_item=1)
    other = elsewhere({"beta": texts_of("a"), "alpha": texts_of("b")}, **LIKENESS)
    rate(first, 6), rate_to_the_end(other, alpha_wins(LIKE, UNLIKE))

    results = campaign_results(first, [other])
    assert scores(results, "humanlike") == {"alpha": 100, "beta": 0}
    assert (results.counts["contexts"], results.counts["items"], results.counts["labels"]) == (3, 6, 12)
    assert results.notes[-1].endswith("alpha is beta, beta is alpha.")


def test_what_matches_nothing_is_left_out_and_counted_by_bot(launch, elsewhere):
    first = launch()
    replies = {"A": [*texts_of("a", 2), "Changed"], "stranger": ["b says 0", "Not b", "Nor this"]}
    other = elsewhere(replies, **LIKENESS)
    rate(other, 6, LIKE)

    results = campaign_results(first, [other])
    assert scores(results, "humanlike", "items") == {"alpha": 2}
    assert results.left_out.set_index("bot")["labels"].to_dict() == {"A": 1, "stranger": 3}
    assert results.notes[-2:] == (
        "Replies in other that match none in pilot, and so are left out: "
        "1 of 3 from A, 3 of 3 from stranger.",
        "Replies in pilot that other does not have: 1 of 3 from alpha, 3 of 3 from beta.",
    )


def test_replies_that_are_not_rated_yet_still_match(launch):
    first, other = launch(raters_per_item=1), launch(name="other", ready=[], source="pilot", **LIKENESS)
    rate(first, 1)
    assert campaign_results(first, [other]).notes[-1] == "other has no labels on these replies yet."
    rated = first.items.filter(assignments__state="submitted").values("key")
    other.items.filter(key__in=rated).update(allowed=0)
    rate(other, 1, LIKE)
    results = campaign_results(first, [other])
    assert len(scores(results, "humanlike")) == 1 and not read_study(first, [other]).notes


def test_a_campaign_on_other_replies_is_refused(launch, elsewhere):
    with pytest.raises(InputError, match="other rates none of the replies that pilot does"):
        campaign_results(launch(), [elsewhere({"alpha": ["Unheard of"]})])


def test_a_question_that_is_asked_differently_is_scored_under_another_name(launch):
    first = launch(raters_per_item=1)
    questions = [{"name": "sensible", "text": "Is it flawless?"}, "specific"]
    second, third = (
        launch(name=name, ready=[], source="pilot", questions=questions, raters_per_item=1)
        for name in ("Strict-1", "again")
    )
    rate(first, 6), rate(second, 6, NO), rate(third, 6)

    results = campaign_results(first, [second, third])
    assert figures(results, "ssa", "sensible") == figures(campaign_results(first), "ssa", "sensible")
    for name in "sensible_strict_1", "specific_strict_1":
        assert scores(results, name) == {"alpha": 50, "beta": 50}
    assert "as they are asked differently: sensible_strict_1, specific_strict_1." in results.notes[-2]


@pytest.mark.parametrize("known_by", ["person", "alias"])
def test_one_person_is_one_rater_with_one_vote_and_two_are_never_one(launch, known_by):
    first, other = launch(ready=["alpha"]), launch(name="other", ready=[], source="pilot")
    both, only_here = rate(first, 2).rater, rate(first, 3).rater
    again, namesake = rate(other, 3, NO).rater, rate(other, 3).rater
    Rater.objects.filter(pk=namesake.pk).update(pseudonym=only_here.pseudonym)
    if known_by == "person":
        Rater.objects.filter(pk=again.pk).update(person=both.person)
    else:
        again.person.aliases.add(both.person)

    results = campaign_results(first, [other])
    assert (results.counts["raters"], results.counts["labels"]) == (3, 9)
    assert results.left_out[["reason", "labels"]].to_numpy().tolist() == [["same rater again", 2]]


def test_one_person_who_answers_other_questions_in_each_campaign_gives_two_labels(launch):
    first, other = launch(ready=["alpha"]), launch(name="other", ready=[], source="pilot", **LIKENESS)
    Rater.objects.filter(pk=rate(other, 3, LIKE).pk).update(person=rate(first, 3).rater.person_id)
    counts = campaign_results(first, [other]).counts
    assert (counts["raters"], counts["labels"]) == (1, 6)


def disagreeing():
    """The first vote on each item is no, and the rest are yes."""
    return lambda item: YES if item.assignments.filter(state="submitted").exists() else NO


@pytest.mark.parametrize("order", [1, -1])
def test_another_stopping_rule_on_other_questions_changes_no_figure(launch, order):
    first = launch(contexts=12, raters_per_item=1)
    other = launch(name="other", contexts=12, questions=["humanlike"], raters_per_item=3, stop="ranking")
    rate(first, 20), rate_to_the_end(other, alpha_wins(LIKE, UNLIKE))

    one, two = [first, other][::order]
    joined = campaign_results(one, [two])
    for campaign, names in (first, ("ssa", "sensible", "specific")), (other, ("humanlike",)):
        assert figures(joined, *names) == figures(campaign_results(campaign), *names)


def test_votes_that_stopped_early_pool_without_those_that_broke_a_tie(launch):
    first = launch(contexts=5, ready=["alpha"], raters_per_item=1)
    other = launch(name="other", contexts=5, ready=["alpha"], raters_per_item=3, stop="ranking")
    rate(first, 5), rate_to_the_end(other, disagreeing(), at_once=1)

    rows = read_study(first, [other]).judgements
    assert rows["looks"].isna().all() and not rows["in_full"].eq(False).any()
    results = campaign_results(first, [other])
    assert sorted(results.items.query("metric == 'sensible'")["votes"]) == [3, 3, 3, 3, 4]
    assert results.left_out[["reason", "labels"]].to_numpy().tolist() == [["bought to break a tie", 4]]
    assert (results.counts["unfinished_items"], results.agreement["items"].tolist()) == (0, [5, 5])


def test_pooled_votes_follow_the_stopping_rule_of_the_first_campaign(launch):
    first = launch(contexts=5, ready=["alpha"], raters_per_item=3, stop="majority")
    other = launch(name="other", contexts=5, ready=["alpha"], raters_per_item=2)
    rate(first, 3), rate(first, 3), rate(first, 1), rate_to_the_end(other, lambda item: NO)

    alone, results = campaign_results(first), campaign_results(first, [other])
    assert scores(results, "ssa", "items") == scores(alone, "ssa", "items")
    assert results.agreement[["items", "judgements"]].to_numpy().tolist() == [[1, 5]] * 2
    assert results.counts["unfinished_items"] == 0


def test_a_crowd_that_rates_only_one_bot_is_kept_out_of_its_comparisons(launch):
    first, other = launch(raters_per_item=1), launch(name="other", ready=["alpha"], raters_per_item=1)
    rate(first, 6), rate(other, 3, NO)
    results = campaign_results(first, [other])
    assert figures(results, "ssa") == figures(campaign_results(first), "ssa")
    assert scores(results, "sensible_other") == {"alpha": 0}
    assert "as they cover the bots unequally: sensible_other, specific_other." in " ".join(results.notes)


def test_the_rounds_of_an_added_bot_are_not_mixed_with_another_crowd(launch, tmp_path):
    keys = {"contexts": 10, "raters_per_item": 1}
    first = launch(ready=["alpha"], **keys)
    rate(first, 10)
    add_bots(first, tmp_path, **keys)
    other = launch(name="other", **keys)
    rate(first, 15, NO), rate(other, 20)
    results = campaign_results(first, [other])
    assert figures(results, "ssa") == figures(campaign_results(first), "ssa")
    assert "as a bot was added midway: sensible_other, specific_other." in " ".join(results.notes)


def prefer_alpha(campaign):
    hand = Hand(campaign)
    while hand.item:
        (_, left), _ = task_of(campaign).show(hand.assignment)["content"]["sides"]
        hand.answer({"better": "left" if any(text.startswith("a") for text, _ in left) else "right"})


def test_comparisons_join_single_ratings_and_each_other(launch, elsewhere):
    single, pairs = launch(raters_per_item=1), launch(name="pairs", task="pairwise", raters_per_item=1)
    renamed = elsewhere({"A": texts_of("a"), "B": texts_of("b")}, task="pairwise", raters_per_item=1)
    rate_to_the_end(single, alpha_wins(YES, NO)), prefer_alpha(pairs), prefer_alpha(renamed)

    for first, *others in (single, pairs, renamed), (pairs, renamed, single):
        results = campaign_results(first, others)
        assert scores(results, "ssa") == {"alpha": 100, "beta": 0}
        assert results.win_rates[["a", "wins"]].to_numpy().tolist() == [["alpha", 6]]
        assert (results.counts["contexts"], results.counts["items"]) == (3, 9)


@pytest.mark.parametrize("order", [1, -1])
def test_comparisons_of_whole_chats_join_their_review(launch, tmp_path, order):
    keys = {
        "ready": [],
        "contexts": None,
        "source": write_transcripts(tmp_path / "chats.jsonl"),
        "raters_per_item": 1,
    }
    review, pairs = (launch(name=task, task=task, **keys) for task in ("review", "pairwise"))
    Chatter(review.rater_path).start().answer_all()
    prefer_alpha(pairs)

    first, other = [review, pairs][::order]
    results = campaign_results(first, [other])
    assert scores(results, "ssa", "items") == {"alpha": 4, "beta": 4}
    assert results.win_rates[["a", "wins"]].to_numpy().tolist() == [["alpha", 2]]
    assert not any("Replies in" in note for note in results.notes)


def test_a_review_of_exported_chats_finds_each_reply_in_its_own_chat(launch, tmp_path):
    chats = warm(launch(**chat_keys(turns=[4, 4])))
    for message in "Tea?", "Coffee.":
        Chatter(chats.rater_path).start().chat(1).say(message).hear().answer()
    turns = rows_of(turns_table(chats))
    lines = [
        json.dumps({"id": f"chat{number}", "bot": "Plain bot", "messages": messages_of(turns, key)})
        for number, key in enumerate(sorted({turn["conversation"] for turn in turns}, reverse=True))
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(lines))
    review = launch(name="review", task="review", ready=[], source="chats.jsonl")
    Chatter(review.rater_path).start().answer_all()

    rows = read_study(chats, [review]).judgements.query("left_out == '' and question == 'sensible'")
    assert rows.groupby(["item", "context", "bot", "chat_ending"])["label"].nunique().tolist() == [2] * 4


def messages_of(turns, key):
    roles = {"bot": "assistant", "rater": "user"}
    return [
        {"role": roles[turn["speaker"]], "content": turn["text"]}
        for turn in turns
        if turn["conversation"] == key
    ]
