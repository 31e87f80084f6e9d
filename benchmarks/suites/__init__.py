"""One module a suite. Its `report(run)` measures, and returns Markdown."""
