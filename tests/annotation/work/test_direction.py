import pytest

from annotation.work.tags import paragraph


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("Python هي لغة برمجة", "rtl"),
        ("«iPhone 15» טלפון טוב", "rtl"),
        ("مرحبا is Arabic for hello", "ltr"),
        ("日本語です", "ltr"),
        ("42 🙂", "ltr"),
    ],
)
def test_rated_text_runs_as_most_of_its_words_do_and_is_not_translated(text, direction):
    assert paragraph(text) == f'<p dir="{direction}" translate="no">{text}</p>'


def test_rated_text_stays_text():
    assert "<b>" not in paragraph("<b>Well</b>")
