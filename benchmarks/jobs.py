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
    target: float = 1  # the least ratio, theirs to ours; without a peer, the most that ours may be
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

    def both(what: str, form: Callable[[float], str]) -> str:
        return " / ".join(form(side[what]) for side in (ours, theirs) if what in side)

    row = {
        "Job": job.name,
        "Peer": job.peer,
        "Ours": show(ours[job.compared]) if ours else "–",
        "Theirs": show(theirs[job.compared]) if theirs else "–",
        "Ratio": markdown.times(ratio) if ratio else "–",
        "Target": target,
        "Met": {True: "yes", False: "**no**", None: "–"}[met],
        "Memory, ours / theirs": both("memory", markdown.size),
        "Accuracy, ours / theirs": both("accuracy", "{:.1%}".format),
        "Bandwidth": f"{ours['bandwidth']:.0%}" if "bandwidth" in ours else "",
    }
    return Result(job.name, ratio, row)
