"""Commands that put a model to work: `serve` and `filter`."""

import os
import sys
from functools import partial
from typing import Annotated

from typer import Option

from lidstone.cli.options import ModelFile

SPAM = 3  # 1 and 2 are failures, which must never pass for a verdict
_port = partial(Option, metavar="N", min=0, max=65535)


def serve(
    model_file: ModelFile,
    port: Annotated[int, _port(help="For HTTP. 0 takes any that is free.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token in LIDSTONE_TOKEN.")
    ] = "127.0.0.1",
    spamd_port: Annotated[
        int | None, _port(help="Also speak spamd, on loopback. MODEL need not exist yet.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Refuse to learn or forget.")] = False,
    save_every: Annotated[
        float, Option(metavar="SECONDS", min=0, help="How often MODEL gets the journal's changes.")
    ] = 30,
) -> None:
    """Keep a model in memory, to predict, explain and learn over HTTP and to filter mail.

    Examples:
      lidstone serve router.lid --port 8000
      lidstone serve mail.lid --spamd-port 7830
    """
    from lidstone.server import process

    token = os.environ.get("LIDSTONE_TOKEN") or None
    process.serve(model_file, process.Options(host, port, spamd_port, token, read_only, save_every))


def filter(
    model_file: ModelFile,
    exit_zero: Annotated[
        bool, Option("--exit-zero", help="Exit with 0 for spam too, as pipe filters must.")
    ] = False,
) -> None:
    """Pass one message through, with its verdict in X-Spam headers. Exit with 3 if it is spam.

    Example:
      lidstone filter mail.lid < message.eml > marked.eml
    """
    from lidstone.cli import models
    from lidstone.server.verdict import judge, marked

    raw = sys.stdin.buffer.read()
    verdict = judge(models.load(model_file), raw)
    sys.stdout.buffer.writelines(marked(raw, verdict))
    sys.stdout.buffer.flush()
    if verdict.spam and not exit_zero:
        sys.exit(SPAM)
