"""Names beside the points of a scatter plot, kept clear of each other."""

from collections.abc import Iterable
from itertools import islice

from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

MAX_LABELS = 20
POINT_SIZE = 10  # pixels
# Offsets in points, nearest first.
PLACES = [(side * 5, rise * height) for height in (4, 15, 26) for rise in (-1, 1) for side in (1, -1)]


def label_points(axes: Axes, points: Iterable[tuple[str, float, float]]) -> None:
    """Put each name in the nearest free place or, if none is free, where it covers least."""
    named = list(islice(points, MAX_LABELS))
    axes.get_figure(root=True).draw_without_rendering()  # type: ignore[union-attr]
    centres = [axes.transData.transform((x, y)) - POINT_SIZE / 2 for _, x, y in named]
    taken = [Bbox.from_bounds(left, bottom, POINT_SIZE, POINT_SIZE) for left, bottom in centres]
    for name, x, y in named:
        label = axes.annotate(name, (x, y), (0, 0), textcoords="offset points", fontsize=9.5, in_layout=False)
        costs = [_cost(_move(label, place), taken, axes.bbox) for place in PLACES]
        place = PLACES[costs.index(min(costs))]
        taken.append(_move(label, place))
        if place not in PLACES[:4]:
            line = {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
            axes.annotate("", (x, y), place, textcoords="offset points", arrowprops=line, in_layout=False)


def _move(label: Annotation, place: tuple[int, int]) -> Bbox:
    label.set(position=place, ha="left" if place[0] > 0 else "right", va="bottom" if place[1] > 0 else "top")
    return label.get_window_extent()


def _cost(box: Bbox, taken: list[Bbox], frame: Bbox) -> int:
    outside = box.width * box.height - _overlap(box, frame)
    return round(3 * outside + sum(_overlap(box, other) for other in taken))


def _overlap(first: Bbox, second: Bbox) -> float:
    shared = Bbox.intersection(first, second)
    return 0 if shared is None else shared.width * shared.height
