"""Run one suite of benchmarks and print its Markdown table."""

import argparse
import importlib
import logging
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import markdown
from benchmarks.run import Run

# Each suite, and the page of the docs that holds its table.
SUITES = {
    "engine": "benchmarks.md",
    "targets": "benchmarks.md",
    "small": "benchmarks.md",
    "matrix": "benchmarks.md",
    "scale": "benchmarks.md",
    "large": "benchmarks.md",
    "spark": "benchmarks.md",
    "mail": "benchmarks.md",
    "serve": "serve.md",
    "endurance": "serve.md",
    "accuracy": "accuracy.md",
    "decisions": "decisions.md",
    "histories": "updating.md",
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suite", choices=SUITES)
    add("only", nargs="?", default="", help="measure only jobs that match this regular expression")
    add("--no-peers", action="store_true", help="measure only Lidstone; show peers' saved figures")
    add("--gigabytes", type=float, nargs="+", default=[0.5, 2, 5], help="input sizes for scale")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="tiny sizes, to check that all runs")
    mode.add_argument("--write", action="store_true", help="replace the suite's table in docs/")
    return parser.parse_intermixed_args()


def main() -> None:
    options = arguments()
    logging.getLogger("lidstone").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch is removed
    with tempfile.TemporaryDirectory(prefix="lidstone-bench-") as scratch:
        run = Run(**vars(options), scratch=Path(scratch))
        body = importlib.import_module(f"benchmarks.suites.{run.suite}").report(run)
    text = f"{markdown.conditions(run)}\n\n{body}"
    print(text)
    if run.failures:
        sys.exit(f"Failed: {'; '.join(run.failures)}")
    if run.write:
        markdown.replace(markdown.DOCS / SUITES[run.suite], run.suite, text)


if __name__ == "__main__":
    main()
