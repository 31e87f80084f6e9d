"""Jobs in Python: two estimators on the same data, compared at fit, predict, save and so on."""

import functools
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import lidstone
from benchmarks import measure, peers
from benchmarks.data import Split, head, weight
from benchmarks.jobs import Job
from benchmarks.run import Figures, Run

Work = Callable[[], object]

TEXTBOOK = functools.partial(lidstone.NaiveBayes, textbook=True)
_BEYOND_CACHES = 10**8  # bytes; on less, a share of memory bandwidth says nothing


class Entrant:
    """An estimator on a data set. Each operation prepares, then returns the work to be timed."""

    def __init__(self, make: Callable[[], Any], data: Callable[[], Split], file: Path) -> None:
        self.make, self.data, self.file = make, data, file

    @functools.cached_property
    def model(self) -> Any:
        return self.make().fit(self.data().X, self.data().y)

    def fit(self) -> Work:
        X, y, new, _ = self.data()
        row = head(new, 1)

        def work() -> None:
            self.model = self.make().fit(X, y)  # kept, so that a slow peer is fitted only once
            self.model.predict(row)  # so that deferred work counts

        return work

    def predict(self) -> Work:
        return functools.partial(self.model.predict, self.data().new)

    def probabilities(self) -> Work:
        return functools.partial(self.model.predict_proba, self.data().new)

    def update(self) -> Work:
        _, _, new, labels = self.data()
        learn, row = self._method("partial_fit", peers.update), head(new, 1)
        return lambda: (learn(new, labels), self.model.predict(row))

    def explain(self) -> Work:
        return functools.partial(self._method("explain", peers.explain), self.data().new)

    def save(self) -> Work:
        def pickled(model: Any, file: Path) -> None:
            file.write_bytes(pickle.dumps(model))

        return functools.partial(self._method("save", pickled), self.file)

    def load(self) -> Work:
        file, row = self.saved(), head(self.data().new, 1)
        if hasattr(self.model, "save"):
            return lambda: lidstone.load(file).predict(row)
        return lambda: pickle.loads(file.read_bytes()).predict(row)

    def saved(self) -> Path:
        self.save()()
        return self.file

    def _method(self, name: str, fallback: Callable[..., object]) -> Callable[..., object]:
        return getattr(self.model, name, None) or functools.partial(fallback, self.model)


class Contest:
    """Our estimator and a peer's. Both are made, and the data read, only when a job needs them."""

    def __init__(
        self,
        run: Run,
        name: str,
        data: Callable[[], Split],
        ours: Callable[[], Any],
        peer: peers.Peer,
        threads: int = 2,
    ) -> None:
        self.name, self.peer = name, peer.name
        self.threads = run.size(threads, quick=1)  # OpenMP's threads crawl on a busy machine
        self.budget = 0 if run.quick else measure.CALL_BUDGET
        self.data = functools.cache(data)
        self.ours = Entrant(ours, self.data, run.scratch / "model.lid")
        self.theirs = Entrant(peer.make, self.data, run.scratch / "model.pickle")

    def jobs(self, **targets: float) -> Iterator[Job]:
        """A job for each operation of `Entrant` that is given a target."""
        for operation, target in targets.items():
            ours = functools.partial(self.time_ours, operation)
            theirs = functools.partial(self._time, self.theirs, operation)
            yield Job(f"{self.name}: {operation}", ours, theirs, self.peer, target)

    def time_ours(self, operation: str) -> Figures:
        getattr(self.ours, operation)()()  # loads or compiles the kernels
        figures = self._time(self.ours, operation)
        read = weight(self.data().X if operation == "fit" else self.data().new)
        if read >= _BEYOND_CACHES and operation in ("fit", "predict", "probabilities"):
            figures["bandwidth"] = read / figures["seconds"] / measure.bandwidth(self.threads)
        return figures

    def _time(self, entrant: Entrant, operation: str) -> Figures:
        with measure.limited_to(self.threads):
            return measure.call(getattr(entrant, operation)(), self.budget)
