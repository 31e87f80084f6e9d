"""`lidstone evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lidstone.cli.options import AsJson, By, Data, Decisions, Jobs, Labelling, ModelFile
from lidstone.cli.summary import HEADLINE
from lidstone.cli.terminal import amount, console, decimal, percent, print_json, shown, table
from lidstone.errors import notices

if TYPE_CHECKING:
    from rich.console import RenderableType

Summary = dict[str, Any]
_WIDEST, _MOST_MISTAKES = 130, 15
_FIGURES = HEADLINE | {
    "answered": ("Answered", percent),
    "precision": ("Precision", percent),
    "baseline": ("Baseline", percent),
    "micro_precision": ("Precision", percent),
    "micro_recall": ("Recall", percent),
    "expected_cost": ("Expected cost", decimal),
    "average_precision": ("Average precision", decimal),
    "sensitivity": ("Sensitivity", percent),
    "specificity": ("Specificity", percent),
    "ppv": ("Positive predictive value", percent),
    "npv": ("Negative predictive value", percent),
    "lr_positive": ("Positive likelihood ratio", decimal),
    "lr_negative": ("Negative likelihood ratio", decimal),
    "brier": ("Brier score", decimal),
    "observed_over_expected": ("Observed/expected", decimal),
    "calibration_slope": ("Calibration slope", decimal),
}


def evaluate(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    decisions: Decisions,
    by: By = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
) -> None:
    """Score a model on labelled rows that it has not learned.

    With priors, the rows are reweighted so that the figures are for that mix of classes.

    Examples:
      lidstone evaluate spam.lid held_out.csv
      lidstone evaluate risk.lid visits.csv --group patient --by site
      lidstone evaluate risk.lid trial.csv --positive ill --cost ill:well=20 --json
    """
    from lidstone.cli import inputs, models
    from lidstone.evaluation.evaluate import summary_of
    from lidstone.insight.reweighting import reweighting

    model = models.load(model_file, decisions, jobs, data.encoder)
    with inputs.opened(data, model, "Evaluating", labelling, by=by) as found:
        summary = summary_of(model, found.corpus_to_score())
    if "reweighted" in summary:
        notices.info(reweighting(summary))
    if as_json:
        print_json(summary)
    else:
        screen = console()
        with screen.capture() as page:
            for section in _sections(summary, min(screen.width, _WIDEST)):
                screen.print(section)
        print(*map(str.rstrip, page.get().splitlines()), sep="\n")


def _sections(summary: Summary, width: int) -> Iterator[RenderableType]:
    yield table(None, _figures(summary), "<><<")
    yield ""
    rates = ("precision", "recall", "f1")
    yield table(
        ["Label" if "micro_f1" in summary else "Class", "Precision", "Recall", "F1", "Rows"],
        (
            [shown(row["label"]), *(percent(row[rate]) for rate in rates), amount(row["support"])]
            for row in summary["per_class"]
        ),
        "<>",
    )
    if summary.get("confusion"):
        yield ""
        yield from _confusion(summary, width)
    if "by" in summary:
        yield ""
        yield _breakdown(summary)


def _figures(summary: Summary) -> Iterator[list[str]]:
    def line(key: str, note: str = "", name: str = "") -> list[str]:
        usual, written = _FIGURES[key]
        return [name or usual, written(summary[key]), _interval(summary, key), note]

    yield ["Rows", f"{summary['rows']:,}", "95% interval" * ("intervals" in summary)]
    several, abstains = "micro_f1" in summary, "answered" in summary
    if abstains:
        yield line("answered", "of the rows; the rest are unsure")
        yield line("precision", "of the answers are right")
    for key in filter(summary.__contains__, HEADLINE):
        if key != "accuracy":
            yield line(key)
        elif not several:
            yield line(key, "with unsure counted as wrong" * abstains)
            yield line("baseline", "always the commonest class")
    if several:
        yield line("micro_precision", "of the labels given are right")
        yield line("micro_recall", "of the true labels are given")
        yield line("accuracy", "of the rows", "All labels right")
        for k, share in summary["precision_at"].items():
            yield [
                f"Precision at {k}",
                percent(share),
                "",
                f"of each row's likeliest {k} are right",
            ]
    if "expected_cost" in summary:
        yield line("expected_cost", "for each row decided")
    if "positive" in summary:
        it = shown(summary["positive"], 20)
        it = f"class {it}" if it[:1].isdigit() else it  # "1 rows" would read as a count
        yield line("average_precision", f"in finding {it}")
        yield line("sensitivity", f"of {it} rows are found")
        yield line("specificity", "of other rows are cleared")
        yield line("ppv", f"of {it} answers are right")
        yield line("npv", "of other answers are right")
        yield from map(line, ("lr_positive", "lr_negative", "brier"))
        yield line("observed_over_expected", f"{it} rows; 1 is ideal")
        yield line("calibration_slope", "under 1 is overconfident")


def _interval(figures: Summary, key: str) -> str:
    ends = figures.get("intervals", {}).get(key)
    return f"({' to '.join(map(_FIGURES[key][1], ends))})" if ends else ""


def _breakdown(summary: Summary) -> RenderableType:
    """A few figures for each group, with their intervals beneath if they have any."""
    if "micro_f1" in summary:
        keys = ["micro_f1", "micro_precision", "micro_recall"]
    elif "answered" in summary:
        keys = ["answered", "precision", *["roc_auc"] * ("positive" in summary)]
    elif "positive" in summary:
        keys = ["roc_auc", "sensitivity", "specificity", "observed_over_expected"]
    else:
        keys = ["accuracy", "macro_f1", "log_loss"]
    rows = []
    for group in summary["by"]["groups"]:
        name = "(empty)" if group["value"] is None else shown(group["value"], 30)
        rows.append([name, f"{group['rows']:,}", *(_FIGURES[key][1](group[key]) for key in keys)])
        if group["intervals"]:
            rows.append(["", "", *(_interval(group, key) for key in keys)])
    titles = [shown(summary["by"]["column"], 30), "Rows", *(_FIGURES[key][0] for key in keys)]
    return table(titles, rows, "<>")


def _confusion(summary: Summary, width: int) -> Iterator[RenderableType]:
    """The matrix under names or else numbers; where neither fits, its largest mistakes."""
    from lidstone.evaluation.metrics import labels_of, mix_ups

    names, matrix = [shown(label, 30) for label in labels_of(summary)], summary["confusion"]
    widths = [len(amount(max(column))) for column in zip(*matrix, strict=True)]
    numbers = [str(number) for number in range(1, len(names) + 1)]
    numbered = [f"{n:>{len(numbers[-1])}} {name}" for n, name in zip(numbers, names, strict=True)]
    for side, top in ((names, names), (numbered, numbers)):
        cells = sum(max(cell, len(title)) + 2 for cell, title in zip(widths, top, strict=True))
        if max(map(len, side)) + cells <= width:
            yield "Confusion: true classes down, predictions across"
            lines = zip(side, matrix, strict=True)
            rows = ([name, *(amount(n) if n else "." for n in row)] for name, row in lines)
            yield table(["", *top], rows, "<>")
            return
    wrong = mix_ups(summary)
    worst = wrong[:_MOST_MISTAKES]
    yield f"Confusion: the commonest {len(worst)} of {len(wrong):,} mix-ups (--json has the matrix)"
    rows = ([shown(true), shown(predicted), amount(n)] for true, predicted, n in worst)
    yield table(["True", "Predicted", "Rows"], rows, "<<>")
