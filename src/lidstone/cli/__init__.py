"""The command line: a thin shell over `learning` and `model`.

`app` lists the commands. Their modules import the core only inside functions, so that `--help`
and usage errors never wait for NumPy, Polars or Numba.
"""

import gc
import io
import os
import signal
import sys


def main() -> None:
    # Importing makes many objects and no garbage, so collections would only cost time.
    gc.set_threshold(500_000)
    # BLAS is kept to one thread anyway, and its others would spin while NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwind as on Ctrl-C, so that drafts and spooled input are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            # Under PYTHONUNBUFFERED, the rest of a short write is dropped. A buffer tries again.
            buffer, encoding = io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding
            sys.stdout = io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)
    try:
        from lidstone.cli.app import run
        from lidstone.cli.command import ending_cleanly

        with ending_cleanly():  # for --help and --version
            run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # the collection at exit would walk through all of Numba
