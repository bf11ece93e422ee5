from dataclasses import replace

import pytest

from botrunner.errors import InputError
from botrunner.rationales.accuracy import score_explanations, score_predictions
from botrunner.rationales.files import Rationale, read_rationales, read_rationales_by_bot, write_rationales
from tests.rationales import rationale


def test_an_output_that_cannot_be_parsed_is_kept_counted_and_wrong(tmp_path):
    outputs = ["entailment explanation: =1+1, “so”", "banana", "", "contradiction"]
    made = [Rationale.from_output(rationale(number).dialogue, text) for number, text in enumerate(outputs)]
    write_rationales(tmp_path / "test.csv", made)
    assert read_rationales(tmp_path / "test.csv") == made
    scores = score_predictions(made) | score_explanations(made)
    assert (scores["rows"], scores["accuracy"], scores["unparsed"], scores["unexplained"]) == (4, 25, 2, 1)
    expected = {"entailment": 1, "contradiction": 1, "neutral": 0, "none": 0, "unparsed": 2}
    assert scores["confusion"]["entailment"] == expected


def test_guesses_and_declared_leaks_survive_a_file(tmp_path):
    made = [rationale(1, leaked=False), replace(rationale(2), guesses=None, declared_leak=True)]
    write_rationales(tmp_path / "test.csv", made)
    read = read_rationales(tmp_path / "test.csv")
    assert [(row.guesses, row.leaked) for row in read] == [(made[0].guesses, False), (None, True)]


def test_a_file_typed_by_hand_may_use_everyday_labels_and_hold_several_bots(tmp_path):
    (path := tmp_path / "mine.csv").write_text(
        "My rationales\n\nBot;ID;Question;Answer;Gold;Prediction;Explanation;Leaked\n"
        "a;1;Are you cold?;I'm shivering.;Yes;YES;People shiver when cold.;TRUE\n\n"
        "b;1;Are you cold?;I'm shivering.;Yes;In the middle;It may be fear.;no\n"
    )
    by_bot = read_rationales_by_bot(path)
    assert {bot: (row.prediction, row.correct, row.leaked) for bot, (row,) in by_bot.items()} == {
        "a": ("entailment", True, True),
        "b": ("neutral", False, False),
    }
    with pytest.raises(InputError, match="several bots"):
        read_rationales(path)


def test_the_released_layout_has_escaped_commas_and_numbered_labels(tmp_path):
    header = (
        ",context,hypothesis,premise,target,prediction,explanation,preds_m_XE,preds_m_X,preds_m_E,leaked\n"
    )
    (path := tmp_path / "released.csv").write_text(
        header + '0,A fair,I ride .,Oh\\, no.,3,2,"No" is no.,2,0,1,No\n'
    )
    (row,) = read_rationales(path)
    assert (row.dialogue.answer, row.dialogue.gold, row.explanation) == ("Oh, no.", "none", '"No" is no.')
    assert (row.prediction, *row.guesses) == ("contradiction", "contradiction", "neutral", "entailment")

    path.write_text(header + "0,A fair,I ride .,Oh, no.,3,2,So.,2,0,1,No\n")
    with pytest.raises(InputError, match="row 2: there are 12 cells"):
        read_rationales(path)


def test_numbered_labels_elsewhere_are_ambiguous_and_refused(tmp_path):
    (path := tmp_path / "mine.csv").write_text("question,answer,prediction,explanation\nCold?,Very.,1,So.\n")
    with pytest.raises(InputError, match="no prediction names a label"):
        read_rationales(path)
