import pytest

from tests import servers
from tests.faults.run import run_faults

SLOW = ("freeze_worker", "hang_bot_for_good")  # left to `python -m benchmarks.faults`


@pytest.mark.faults
@pytest.mark.parametrize(("on_servers", "count"), [(False, 11), (True, 13)], ids=["sqlite", "postgresql"])
def test_campaigns_finish_whole_after_one_fault_of_each_kind(tmp_path, on_servers, count):
    if on_servers and not servers.INSTALLED:
        pytest.skip("needs PostgreSQL and Redis installed")
    struck, figures, breaches = run_faults(tmp_path, count, seed=1, on_servers=on_servers, without=SLOW)

    assert len(struck) == count
    assert figures["labels acknowledged"] > 200
    assert breaches == dict.fromkeys(breaches, 0)
