"""A job is one piece of work done by Lidstone and by a peer. This runs and compares them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks import markdown
from benchmarks.run import Figures, Run

_FORMATS = {"seconds": markdown.duration, "bytes": markdown.size}


@dataclass
class Job:
    """Each side prepares its input only when it is called, so a job that is left out is free."""

    name: str
    ours: Callable[[], Figures]
    theirs: Callable[[], Figures] | None = None
    peer: str = ""
    target: float = 1  # the least ratio, theirs to ours, or 0; without a peer, a limit on ours
    memory_target: float = 0  # the same for peak memory
    compared: str = "seconds"
    against_itself: bool = False  # "theirs" is Lidstone too, and so is never skipped


class Result(NamedTuple):
    name: str
    ratio: float | None
    row: dict[str, str]


def compare(run: Run, jobs: Iterable[Job]) -> list[Result]:
    """Run the chosen jobs. A table for the docs also gets the others, from saved figures."""
    return [_compare(run, job) for job in jobs if run.write or run.selects(job.name)]


def table(results: Iterable[Result]) -> str:
    return markdown.table([result.row for result in results])


def _compare(run: Run, job: Job) -> Result:
    ours, theirs = run.figures(job.name, False, job.ours), {}
    if job.theirs:
        name = f"{job.name}: {job.peer}" if job.against_itself else job.name
        theirs = run.figures(name, not job.against_itself, job.theirs)
    show, ratio, met = _FORMATS[job.compared], None, None
    target = markdown.times(job.target) if job.theirs else f"under {show(job.target)}"
    if job.memory_target:
        target += f", 1/{job.memory_target:g} of the memory"
    if ours and theirs:
        ratio = theirs[job.compared] / ours[job.compared]
        lean = ours.get("memory", 0) * job.memory_target <= theirs.get("memory", 0)
        met = ratio >= job.target and lean
    elif ours and not job.theirs:
        met = ours[job.compared] < job.target

    memory = [markdown.size(side["memory"]) if "memory" in side else "" for side in (ours, theirs)]
    row = {
        "Job": job.name,
        "Peer": job.peer,
        "Ours": show(ours[job.compared]) if ours else "–",
        "Theirs": show(theirs[job.compared]) if theirs else "–",
        "Ratio": markdown.times(ratio) if ratio else "–",
        "Target": target if job.target else "",
        "Met": markdown.VERDICTS[met] if job.target else "",
        "Our memory": memory[0],
        "Their memory": memory[1],
        "Bandwidth": f"{ours['bandwidth']:.0%}" if "bandwidth" in ours else "",
    }
    return Result(job.name, ratio, row)
