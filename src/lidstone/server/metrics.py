"""What a server tells Prometheus."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from lidstone.server.store import Store

_BUCKETS = 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        seconds = Histogram(
            "lidstone_request_seconds",
            "Time to answer a request",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._seconds = cache(seconds.labels)
        self.failed_saves = Counter("lidstone_failed_saves", "Saves that failed", registry=registry)
        Gauge("lidstone_model_rows", "Rows in the model", registry=registry).set_function(
            lambda: store.read(lambda model: model.statistics.rows) if store.learner else 0
        )
        Gauge(
            "lidstone_unsaved_changes", "Changes that only the journal has", registry=registry
        ).set_function(lambda: store.unsaved)

    def answered(self, route: str, status: object, seconds: float) -> None:
        self._seconds(route, status).observe(seconds)
