"""`lidstone evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lidstone.cli.options import AsJson, Data, Decisions, Jobs, Labelling, ModelFile
from lidstone.cli.summary import HEADLINE
from lidstone.cli.terminal import amount, console, decimal, percent, print_json, shown, table
from lidstone.errors import notices

if TYPE_CHECKING:
    from rich.console import RenderableType

Summary = dict[str, Any]
_WIDEST, _MOST_MISTAKES = 130, 15


def evaluate(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    decisions: Decisions,
    as_json: AsJson = False,
    jobs: Jobs = None,
) -> None:
    """Score a model on labelled rows that it has not learned.

    With priors, the rows are reweighted so that the figures are for that mix of classes.

    Examples:
      lidstone evaluate spam.lid held_out.csv
      lidstone evaluate risk.lid trial.csv --positive ill --cost ill:well=20 --json
    """
    from lidstone.cli import inputs, models
    from lidstone.evaluation.evaluate import summary_of
    from lidstone.insight.reweighting import reweighting

    model = models.load(model_file, decisions, jobs, data.encoder)
    with inputs.opened(data, model, "Evaluating", labelling) as found:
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


def _sections(summary: Summary, width: int) -> Iterator["RenderableType"]:
    yield table(None, _figures(summary), "<><")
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


def _figures(summary: Summary) -> Iterator[list[str]]:
    yield ["Rows", f"{summary['rows']:,}"]
    several = "micro_f1" in summary
    for key in filter(summary.__contains__, HEADLINE):
        name, written = HEADLINE[key]
        if key != "accuracy" or not several:
            yield [name, written(summary[key])]
        if key == "accuracy" and not several:
            yield ["Baseline", percent(summary["baseline"]), "always the commonest class"]
    if several:
        yield ["Precision", percent(summary["micro_precision"]), "of the labels given are right"]
        yield ["Recall", percent(summary["micro_recall"]), "of the true labels are given"]
        yield ["All labels right", percent(summary["accuracy"]), "of the rows"]
        for k, share in summary["precision_at"].items():
            yield [f"Precision at {k}", percent(share), f"of each row's likeliest {k} are right"]
    if "unsure" in summary:
        yield ["Unsure", percent(summary["unsure"]), "counted as wrong above"]
        yield ["Accuracy when sure", percent(summary["accuracy_when_sure"])]
    if "expected_cost" in summary:
        yield ["Expected cost", decimal(summary["expected_cost"]), "for each row decided"]
    if "positive" in summary:
        it = shown(summary["positive"], 20)
        yield ["ROC AUC", decimal(summary["roc_auc"])]
        yield ["Average precision", decimal(summary["average_precision"]), f"in finding {it}"]
        yield ["Sensitivity", percent(summary["sensitivity"]), f"of {it} rows are found"]
        yield ["Specificity", percent(summary["specificity"]), "of other rows are cleared"]
        yield ["Positive predictive value", percent(summary["ppv"]), f"of {it} answers are right"]
        yield ["Negative predictive value", percent(summary["npv"]), "of other answers are right"]


def _confusion(summary: Summary, width: int) -> Iterator["RenderableType"]:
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
