import http.client
import json
import os
import re
import subprocess
import sys

import pytest
from core.made_up import tickets

from lidstone import NaiveBayes


class Server:
    """A real `lidstone serve`, on free ports of loopback."""

    def __init__(self, path, *options, prelude="", **environment):
        code = f"{prelude}\nfrom lidstone.cli import main\nmain()"
        command = [sys.executable, "-c", code, "serve", path, "--port", 0, *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stderr=subprocess.PIPE, text=True, env=os.environ | environment
        )
        self.said = ""
        while "Serving on" not in self.said and (line := self.process.stderr.readline()):
            self.said += line
        self.port, self.spamd, *_ = *re.findall(r"127\.0\.0\.1:(\d+)", self.said), None, None

    def ask(self, path, body=None, headers=(), **fields):
        """The status, and the answer: decoded, if it is JSON."""
        body = json.dumps(fields) if fields else body
        connection = http.client.HTTPConnection("127.0.0.1", int(self.port), timeout=120)
        method, headers = (
            "POST" if body else "GET",
            {"Content-Type": "application/json", **dict(headers)},
        )
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        is_json = response.getheader("content-type") == "application/json"
        return response.status, json.loads(text) if is_json else text

    def rows(self):
        return float(re.search(r"^lidstone_model_rows (.*)", self.ask("/metrics")[1], re.M)[1])

    def stop(self, kill=False):
        (self.process.kill if kill else self.process.terminate)()
        self.said += self.process.communicate(timeout=60)[1]
        return self.process.returncode


@pytest.fixture
def serve():
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            server.stop(kill=True)


@pytest.fixture
def path(tmp_path):
    """A model of 300 texts."""
    rows = tickets(300)
    NaiveBayes().fit(rows["body"], rows["label"]).save(tmp_path / "m.lid")
    return tmp_path / "m.lid"
