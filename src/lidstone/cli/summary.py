"""A few lines on a model that was just written. Plain text, so that training never loads Rich."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lidstone.cli.terminal import counted, decimal, listed, percent, shown
from lidstone.columns.column import WORD_RUNS

if TYPE_CHECKING:
    from lidstone.model.model import Model

# A key of an estimate or a scorecard: its name, and how its value is written.
HEADLINE = {
    "accuracy": ("Accuracy", percent),
    "micro_f1": ("Micro F1", percent),
    "macro_f1": ("Macro F1", percent),
    "roc_auc": ("ROC AUC", decimal),
    "log_loss": ("Log loss", decimal),
    "ece": ("Calibration error", decimal),
}


def summarise(model: Model, path: Path) -> None:
    print(f"Learned {counted(model.statistics.rows, 'row')}.")
    _print(_contents(model))
    if estimate := model.expected:
        print("Expected on new rows, with 95% intervals:")
        _print(_expectations(model, estimate))
        interval = estimate["intervals"].get("accuracy")
        if interval and interval[0] <= max(_shares(model)):
            print(_no_more_accurate(estimate))
    if not model.plan.textbook and (not estimate or "%" not in model.note) and model.note:
        print(model.note)
    if (
        model.statistics.rows
        and (decider := model.decider()).target
        and decider.target.cut is not None
    ):
        print(shown(decider.describe(), 1000))
    print(f"Saved {shown(path, 1000)}" + (f" ({_size(path)})." if path.is_file() else "."))


def _no_more_accurate(estimate: dict[str, Any]) -> str:
    """Where one class is rare, a useful model may seldom find it the likelier one."""
    if (auc := estimate["intervals"].get("roc_auc")) and auc[0] > 0.5:
        return (
            "The model ranks rows clearly better than chance (an AUC of 0.5), which accuracy does "
            "not show here. To act on its ranking, set --min-sensitivity or --cost."
        )
    return "The model is not clearly more accurate than the baseline."


def _print(lines: Iterator[tuple[str, str]]) -> None:
    for name, value in lines:
        print(f"  {name:<19}{value}")


def _contents(model: Model) -> Iterator[tuple[str, str]]:
    mix = sorted(zip(model.labels, _shares(model), strict=True), key=lambda pair: -pair[1])
    if not mix:
        return
    classes = [f"{shown(label, 30)} {percent(share)}" for label, share in mix]
    ends = f"from {classes[0]} to {classes[-1]}"
    yield (
        counted(len(classes), "label" if model.plan.several else "class"),
        ", ".join(classes) if len(classes) <= 4 else ends,
    )
    by_kind = defaultdict(list)
    for column in model.plan.columns:
        by_kind[column.kind].append(shown(column.name, 30))
    for kind, names in sorted(by_kind.items(), key=lambda item: item[0] == "ignore"):
        yield f"{len(names):,} {'ignored' if kind == 'ignore' else kind}", listed(names)
    if short := [shown(c.name, 30) for c in model.plan.texts if c.characters == WORD_RUNS]:
        yield "Characters", f"runs of 2 to 5, in {listed(short)}"
    if encoder := model.plan.encoder:
        yield "Encoder", shown(encoder.name, 60)
    if model.statistics.twinned:
        yield "Unlabelled rows", "are used, since they helped on held-out rows"
    if model.settings.alpha == "auto":
        yield "Alpha", f"{model.alpha:.3g}"


def _expectations(model: Model, estimate: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key in filter(estimate.__contains__, HEADLINE):
        name, written = HEADLINE[key]
        low, high = estimate["intervals"][key] or (None, None)
        yield name, f"{written(estimate[key]):>6}  ({written(low)} to {written(high)})"
        if key == "accuracy":
            yield "Baseline", f"{percent(max(_shares(model))):>6}  (always the commonest class)"


def _shares(model: Model) -> list[float]:
    weight = model.statistics.class_weight
    return list(weight[1:] / weight[:1] if model.plan.several else model.statistics.sizes.mix())


def _size(path: Path) -> str:
    size = path.stat().st_size
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
