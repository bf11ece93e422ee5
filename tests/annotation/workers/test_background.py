from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.models import Computation
from annotation.workers import background
from tests.site import wait_for


@pytest.mark.django_db(transaction=True)
def test_a_long_computation_keeps_its_hold_and_is_asked_for_once_more_at_most(launch, monkeypatch):
    campaign, held = launch(), []

    def slow(computation):
        wait_for(
            lambda: (
                timezone.now() > computation.held_until and computation.ours.get().held_until > timezone.now()
            )
        )
        held.append(not background.due_computations().exists())
        for _ in range(2):
            background.ask_for(campaign.pk, Computation.Kind.FLAGS)

    monkeypatch.setattr(background, "HOLD", timedelta(seconds=1))
    monkeypatch.setitem(background.ROUTINES, "flags", slow)
    background.ask_for(campaign.pk, Computation.Kind.FLAGS)
    background.compute(campaign.pk, "flags")
    assert (held, list(campaign.computations.values_list("attempt", flat=True))) == ([True], [0])
