import sys

from annotation.results.downloads import stream_table
from benchmarks.seeding import label_share

LABELS = 100_000


def test_a_hundred_thousand_labels_are_exported_without_being_held_in_memory(launch):
    campaign = launch(contexts=LABELS // 10, raters_per_item=5, simulated=True)
    label_share("pilot", 1)

    lines, before, objects = 0, sys.getallocatedblocks(), []
    for chunk in stream_table(campaign, "judgements.csv"):
        lines += chunk.count(b"\n")
        objects.append(sys.getallocatedblocks() - before)

    assert lines == 1 + 2 * LABELS
    assert max(objects) < LABELS
