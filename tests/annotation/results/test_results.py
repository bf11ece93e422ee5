import pytest

from annotation.results.figures import campaign_results
from tests.visitor import Visitor


@pytest.mark.parametrize("order", [1, -1])
def test_a_joined_question_is_scored_only_by_the_raters_who_were_asked_it(launch, order):
    first = launch(contexts=2, ready=["alpha"])
    questions = ["sensible", "specific", "interesting"]
    second = launch(name="second", source="pilot", ready=[], questions=questions)
    Visitor(first.rater_path).start().answer_all(sensible="no")
    Visitor(second.rater_path).start().answer(**dict.fromkeys(questions, "yes")).answer(sensible="no")

    one, other = [first, second][::order]
    scores = campaign_results(one, [other]).scores.set_index("metric")["value"]
    assert (scores["sensible"], scores["interesting"]) == (25, 50)
