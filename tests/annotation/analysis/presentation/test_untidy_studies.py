"""What is said and shown of an untidy study is true of it."""

import pandas as pd
import pytest

from annotation.analysis.presentation.latex import leaderboard_latex
from annotation.analysis.presentation.methods import describe_analysis
from annotation.analysis.presentation.plots import charts
from annotation.analysis.presentation.tables import leaderboard, result_tables
from annotation.analysis.ratings import Options
from annotation.analysis.study import analyse_files
from annotation.stats import Results
from annotation.stats.notes import OWN_CONTEXTS
from botrunner.errors import InputError
from tests.annotation.stats.tables import results_of, table

VOTES = ["yyn", "nny", "yyy", "nnn"] * 5


def rated(bot, question="sensible", contexts=range(20), **columns):
    rows = table(question, *VOTES[: len(contexts)], bot=bot, **columns)
    return rows.assign(context=[f"c{contexts[int(item[1:])]}" for item in rows["item"]])


def shown(results, name):
    return next(display for display in result_tables(results) if display.name == name)


def column(display, heading):
    return [row[display.header.index(heading)] for row in display.rows]


def test_an_adjustment_is_noted_for_just_the_metrics_and_bots_that_had_it():
    results = results_of(rated("a"), rated("b"), rated("a", "humanlike"), rated("b", "humanlike", range(4)))
    (note,) = (note for note in results.notes if "no rated reply from b" in note)
    assert note.endswith("This applies to humanlike.")
    assert column(shown(results, "scores"), "Adjusted for").count("few contexts") == 1


def test_a_pair_is_called_untested_only_on_the_metrics_where_it_is():
    results = results_of(
        *(rated(bot, question) for bot in "ab" for question in ("sensible", "humanlike")),
        rated("c", "sensible", rating_round="2"),
        rated("d", "humanlike", rating_round="2"),
    )
    assert {note.split(":")[0] for note in results.notes if "no test" in note} == {
        "There is no test of a against c and b against c on sensible",
        "There is no test of a against d and b against d on humanlike",
    }


def test_bots_on_their_own_contexts_are_not_shown_as_if_alike():
    apart = rated("a"), rated("b", contexts=range(20, 40))
    assert OWN_CONTEXTS in leaderboard(results_of(*apart)).caption
    assert OWN_CONTEXTS not in results_of(*(rows.assign(position="2") for rows in apart)).notes
    assert OWN_CONTEXTS not in results_of(rated("a"), rated("b")).notes


def test_a_comparison_shows_its_contexts_and_why_it_is_stricter():
    bots = rated("a"), rated("b"), rated("c", contexts=range(12))
    pairs = shown(results_of(*(rows.assign(campaign_stage="interim") for rows in bots)), "comparisons")
    assert sorted(column(pairs, "Contexts")) == ["12", "12", "20"]
    assert column(pairs, "Allows for") == ["interim"] * 3


def test_bots_that_no_comparisons_link_have_no_leaderboard():
    duels = [table("better", *["llr"] * 12, bot=a, opponent=b) for a, b in ("ab", "cd", "bc")]
    unlinked, linked = results_of(*duels[:2]), results_of(*duels)
    assert (leaderboard(unlinked), leaderboard_latex(unlinked)) == (None, "")
    assert "leaderboard" not in charts(unlinked)
    assert leaderboard(linked) and "leaderboard" in charts(linked)


def test_a_caption_explains_only_what_its_table_has():
    caption = shown(results_of(table("quality", "12", "45", "33")), "scores").caption
    assert "mean rule" in caption and "majority" not in caption and "Dawid-Skene" not in caption


def test_the_methods_of_no_labels_claim_no_figures():
    assert list(describe_analysis(Results())) == ["There are no labels to score."]


def test_a_chat_ending_is_understood_or_refused(tmp_path):
    def analysed(ending):
        chats = pd.concat([rated("a", chat_ending="finished"), rated("b", chat_ending=ending)])
        chats.to_csv(tmp_path / "chats.csv", index=False)
        return analyse_files(tmp_path / "chats.csv", Options()).results

    assert analysed("Rater left").dropout["broken_off"].tolist() == [20, 0]
    with pytest.raises(InputError, match="row 62: “chat_ending” is 'dropped', but must be finished"):
        analysed("dropped")
