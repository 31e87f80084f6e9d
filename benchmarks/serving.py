"""Servers on loopback, and clients that load them. Run as a script, it is the peer's server."""

import json
import pickle
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.commands import LIDSTONE


@contextmanager
def running(*command: object) -> Iterator[tuple[subprocess.Popen, list[int]]]:
    """The server's process and its ports, once it has said them."""
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
    try:
        said = next(line for line in process.stderr if "Serving on" in line)
        yield process, [int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", said)]
    finally:
        process.terminate()
        process.communicate()


def lidstone(model: Path, *options: object):
    return running(LIDSTONE, "serve", model, "--port", 0, *options)


def post(path: str, **fields: object) -> bytes:
    body = json.dumps(fields).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Client:
    """One connection. It does little, so that the server is what is measured."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.lines = self.socket.makefile("rb")

    def ask(self, request: bytes) -> bytes:
        self.socket.sendall(request)
        status, size = self.lines.readline(), 0
        while (line := self.lines.readline()).strip():
            size = int(line[15:]) if line.startswith(b"content-length:") else size
        body = self.lines.read(size)
        if b" 200 " not in status:
            raise (RuntimeError if status else ConnectionError)(status, body)
        return body

    def timed(self, requests: Iterator[bytes], seconds: float) -> list[float]:
        times, end = [], time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            self.ask(next(requests))
            times.append(time.perf_counter() - start)
        return times


def _serve_pipeline(path: str) -> None:
    """A pickled scikit-learn pipeline on the same libraries, with no guards or metrics."""
    import gc

    import msgspec
    import uvicorn
    from starlette.applications import Starlette
    from starlette.responses import Response
    from starlette.routing import Route

    model = pickle.loads(Path(path).read_bytes())

    async def predict(request):
        proba = model.predict_proba(msgspec.json.decode(await request.body())["rows"])
        best = zip(model.classes_[proba.argmax(1)].tolist(), proba.max(1).tolist(), strict=True)
        results = [{"prediction": label, "probability": p} for label, p in best]
        return Response(msgspec.json.encode({"results": results}), media_type="application/json")

    app = Starlette(routes=[Route("/predict", predict, methods=["POST"])])
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"Serving on 127.0.0.1:{listening.getsockname()[1]}", file=sys.stderr, flush=True)
    gc.freeze()
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listening])


if __name__ == "__main__":
    _serve_pipeline(sys.argv[1])
