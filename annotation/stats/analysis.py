"""The whole analysis of a table of judgements. docs/statistics.md describes the table and the methods."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from annotation.questions import Level, Question
from annotation.stats import agreement, comparisons, correlations, pairwise, raters, scores
from annotation.stats.drift import measure_drift
from annotation.stats.intervals import ANONYMOUS
from annotation.stats.notes import write_notes
from annotation.stats.progress import count_left_out, count_work, find_unfinished
from annotation.stats.rationales import measure_rationales
from annotation.stats.results import Results, Row
from annotation.stats.scores import Metric
from annotation.stats.votes import is_pairwise, number_by_level, read_votes, split_by_question
from botrunner.errors import InputError

SPLIT_SEED = 0
_FLAGS = {"flagged": "flagged raters", "self_named": "self-naming chats"}


def analyse(
    judgements: pd.DataFrame,
    questions: Sequence[Question],
    *,
    levels: Mapping[str, Level] | None = None,
    metrics: pd.DataFrame | None = None,
    gold: pd.DataFrame | None = None,
) -> Results:
    """Return every figure that the judgements support, or raise `InputError`.

    `judgements` has a row per rater, item and question, with at least `item`, `question` and `answer`.
    `levels` overrides the scale on which a question's agreement is measured. `metrics` has automatic metrics,
    a column each, by `bot`, by `item`, or by `bot` and `context`. `gold` has known answers: `item`, `answer`,
    and optionally `question` and `bot`. The order of rows and the names of items and raters do not matter.
    """
    everything = read_votes(judgements, questions)
    study = _Study(everything[everything["left_out"] == ""], questions)
    for question, votes in study.by_question.items():
        study.measure_question(question, votes, (levels or {}).get(question.name), gold)
    for metric in study.metrics:
        study.measure_metric(metric)
    for question, votes in study.by_question.items():
        if is_pairwise(votes):
            study.measure_pairwise(question.name, pairwise.orient(votes, question.name))
    study.score_without_flags()
    study.correlate(metrics)
    study.add("rationale_cells", study.rationales.cells)
    study.add("rationale_simulator", study.rationales.simulator)
    study.add("drift", measure_drift(everything, questions))

    ranked = [row["metric"] for row in study.rows["scores"]]
    results = Results.from_rows(
        {**study.rows, **study.frames(), "left_out": count_left_out(everything)},
        headline=ranked[0] if ranked else None,
        simulated=bool(everything["simulated"].any()),
        counts=count_work(study.votes)
        | {"unfinished_items": int(study.units["once"][study.units.index.isin(study.unfinished)].sum())},
    )
    return replace(results, notes=(*write_notes(results, study.votes), *study.notes))


def _refuse_clashes(metrics: Sequence[Metric]) -> None:
    names = pd.Index([metric.name for metric in metrics])
    if names.has_duplicates:
        name = names[names.duplicated()][0]
        raise InputError(f"The question “{name}” has the name of a score worked out from others. Rename it.")


class _Study:
    """The votes that count, and the rows of results as they are gathered."""

    def __init__(self, votes: pd.DataFrame, questions: Sequence[Question]) -> None:
        self.votes, self.questions = votes, questions
        self.by_question = split_by_question(votes, questions)
        self.rationales = measure_rationales(self.by_question)
        self.metrics = self.rationales.metrics + scores.build_metrics(self.by_question)
        _refuse_clashes(self.metrics)
        self.unfinished = find_unfinished(self.by_question, votes)
        self.units = votes.drop_duplicates("unit").set_index("unit")
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self.notes = list(self.rationales.notes)
        self._raters: list[pd.DataFrame] = []
        self._items: dict[str, pd.DataFrame] = {}
        self._weighted: dict[str, pd.Series] = {}

    def add(self, table: str, rows: Iterable[Row], **shared: object) -> None:
        self.rows[table].extend(shared | row for row in rows)

    def measure_question(
        self, question: Question, votes: pd.DataFrame, level: Level | None, gold: pd.DataFrame | None
    ) -> None:
        """Measure agreement and raters."""
        level = level or question.level or "nominal"
        if is_pairwise(votes):
            votes = pairwise.align_sides(votes, question.name).assign(truth=np.nan)
        else:
            known = None if gold is None else raters.known_answers(gold, votes, question)
            truth = np.nan if known is None else number_by_level(known, question, level)
            votes = votes.assign(number=number_by_level(votes, question, level), truth=truth)
        once = votes[votes["once"]]
        in_full = once[once["in_full"]]
        is_ordered = level != "nominal" or question.level == "interval"
        summary = agreement.summarise_agreement(in_full, level, is_ordered)
        self.add("agreement", [summary], question=question.name)
        self.add("rater_pairs", agreement.cohen_kappas(in_full), question=question.name)

        consensus = raters.Consensus(once, is_nominal=level == "nominal")
        self._raters.append(raters.describe_answers(once, question, consensus.skill))
        if once["truth"].notna().any():
            self.add("accuracy", [consensus.errors(once)], question=question.name)
        if question.level == "nominal" and not is_pairwise(votes):
            for name, option in scores.share_names(question).items():
                self._weighted[name] = consensus.weighted_shares(votes, option)

    def measure_metric(self, metric: Metric) -> None:
        """Score, compare and rank the bots."""
        parts = scores.SSA_PARTS if metric.name == "ssa" else (metric.name,)
        weighted = [self._weighted.get(part, pd.Series(dtype=float)) for part in parts]
        for row in scores.score_bots(metric):
            row["unit"] = "percent" if metric.is_share else "points"
            row["mean_vote"] = scores.mean_vote(metric, row["bot"])
            row["dawid_skene"] = np.mean([shares.get(row["bot"], np.nan) for shares in weighted])
            row["unfinished"] = int(
                np.isin(metric.by_bot[row["bot"]]["unit"].unique(), self.unfinished).sum()
            )
            self.rows["scores"].append(row)
        if 1 < len(metric.samples) <= comparisons.MOST_BOTS:
            self._compare(metric)
        if not metric.is_derived:
            self._items[metric.name] = scores.score_items(metric)
            for by in ("context_turns", "position"):
                self.add("breakdowns", scores.break_down(metric, by))

    def score_without_flags(self) -> None:
        for flag, without in _FLAGS.items():
            if not self.votes[flag].any():
                continue
            by_question = split_by_question(self.votes[~self.votes[flag]], self.questions)
            for metric in measure_rationales(by_question).metrics + scores.build_metrics(by_question):
                self.add("scores_without", scores.score_bots(metric), without=without)
            for question, votes in by_question.items():
                if is_pairwise(votes):
                    rates = pairwise.overall_win_rates(pairwise.orient(votes, question.name))
                    self.add("scores_without", rates, without=without, metric=question.name)

    def correlate(self, automatic: pd.DataFrame | None) -> None:
        by_bot: dict[str, dict[str, float]] = defaultdict(dict)
        for row in self.rows["scores"]:
            if not row["metric"].endswith(scores.NORMALISED):
                by_bot[row["metric"]][row["bot"]] = row["value"]
        systems = pd.DataFrame(by_bot)
        replies = pd.DataFrame({name: items["value"] for name, items in self._items.items()})
        names: list[str] = []
        if automatic is not None:
            of_systems, of_replies = correlations.join_metrics(automatic, self.units, systems)
            systems, replies, names = (
                systems.join(of_systems),
                replies.join(of_replies),
                of_systems.columns.tolist(),
            )
            for name in names:
                values = of_systems[name].dropna().items()
                self.add("metrics", ({"bot": bot, "value": value} for bot, value in values), metric=name)
        pairs = correlations.choose_pairs(list(by_bot), names)
        self.add("correlations", correlations.correlate_systems(systems, pairs))
        self.add("reply_correlations", correlations.correlate_replies(replies, self.units["context"], pairs))

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return the tables that are too long to gather row by row."""
        frames = {}
        if self._items:
            names = self.units[["item", "bot", "context_name"]].rename(columns={"context_name": "context"})
            items = pd.concat(self._items.values()).join(names).sort_values(["bot", "item"], kind="stable")
            frames["items"] = items.astype(dict.fromkeys(names, str)).reset_index(drop=True)
        if self._raters and (self.votes["rater"] != ANONYMOUS).any():
            table = pd.concat(self._raters).join(raters.describe_work(self.votes)).sort_index(kind="stable")
            table["rater"] = self.votes["rater_name"].cat.categories[table.index]
            frames["raters"] = table.reset_index(drop=True)
        return frames

    def _compare(self, metric: Metric) -> None:
        samples, pairs = metric.samples, list(comparisons.compare_bots(metric))
        judged = comparisons.judge(pairs, metric.name, metric.scale, max(1, metric.looks))
        self.add("comparisons", judged)
        means = {bot: sample.mean for bot, sample in samples.items()}
        self.add("ranking", comparisons.rank(means, judged, metric.name))
        halves = comparisons.split_half(samples, np.random.default_rng(SPLIT_SEED))
        self.add("split_half", [halves], metric=metric.name)

    def measure_pairwise(self, name: str, votes: pd.DataFrame) -> None:
        self.add("scores", pairwise.overall_win_rates(votes), metric=name)
        self.add("side_bias", [pairwise.side_bias(votes)], question=name)
        if len({*votes["a"].unique(), *votes["b"].unique()}) > comparisons.MOST_BOTS:
            return
        self.add("win_rates", pairwise.win_rates(votes), question=name)
        fit = pairwise.BradleyTerry(votes)
        judged = fit.compare(name)
        self.add("strengths", fit.strengths(), question=name)
        self.add("comparisons", judged)
        self.add("ranking", comparisons.rank(fit.scores, judged, name))
        if not fit.connected:
            self.notes.append(f"{name} has no strengths or ranking, as no comparisons link some of the bots.")
        elif fit.padded:
            self.notes.append(
                f"Some bots never lost to the rest on {name}, so its strengths add a tie to each pair."
            )
