import pytest

from tests.researcher import Researcher


@pytest.fixture
def ada(db):
    return Researcher("ada")


@pytest.fixture
def no_drawing(monkeypatch):
    """Plots take most of the time that results do, and have tests of their own."""
    monkeypatch.setattr("annotation.analysis.presentation.drawing.render", lambda *chart: b"<svg/>")
