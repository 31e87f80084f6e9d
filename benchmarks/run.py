"""One run of a suite: its options, and the figures that earlier runs saved."""

import json
import os
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Figures = dict[str, float]

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lidstone-benchmarks"


@dataclass
class Run:
    suite: str
    only: str
    no_peers: bool
    gigabytes: list[float]
    quick: bool
    write: bool
    scratch: Path  # removed when the run ends
    reused: bool = False
    failures: list[str] = field(default_factory=list)

    def size(self, full: int, quick: int = 1000) -> int:
        return min(full, quick) if self.quick else full

    def selects(self, name: str) -> bool:
        return bool(re.search(self.only, name, re.IGNORECASE))

    def figures(self, name: str, peer: bool, measure: Callable[[], Figures]) -> Figures:
        """Measure and save, or else recall, one side of a job. Empty if there are no figures."""
        key = f"{name} ({'peer' if peer else 'ours'})"
        if not self.selects(name) or (peer and self.no_peers):
            saved = self._saved().get(key, {})
            self.reused |= bool(saved)
            return saved
        print(key, end=" ", file=sys.stderr, flush=True)
        try:
            figures = measure()
        except Exception:  # one broken job should not cost the others their minutes
            traceback.print_exc()
            self.failures.append(key)
            return {}
        print(*(f"{what}={value:.4g}" for what, value in figures.items()), file=sys.stderr)
        if not self.quick:
            CACHE.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(self._saved() | {key: figures}, indent=1))
        return figures

    @property
    def _file(self) -> Path:
        return CACHE / f"{self.suite}.json"

    def _saved(self) -> dict[str, Figures]:
        return json.loads(self._file.read_text()) if self._file.exists() and not self.quick else {}
