"""Takes back what an update did to the head, when that update is forgotten."""

from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import Model
from lidstone.model.posterior import Checkpoint, Posterior
from lidstone.model.statistics import Sizes
from lidstone.tuning import online

_LATEST = 4  # are kept, beside the first


def noted(before: Model, model: Model, update: Fingerprints | None = None) -> Model:
    """The model, remembering the head that it had before an update."""
    if not before.posterior:
        return model
    clock = before.posterior.clock + before.posterior.changed
    new = Checkpoint(
        before.head,
        before.last_estimate,
        before.fingerprints.digest,
        update.digest if update else 0,
        clock,
    )
    return model.replace(
        checkpoints=(*model.checkpoints[:1], *model.checkpoints[1:][1 - _LATEST :], new)
    )


def restored(model: Model, forgotten: Fingerprints, left: Sizes) -> Model | None:
    """With an earlier head, if the model now has the rows of then, or lost a recent update."""
    old = model.posterior
    assert old
    for at, (head, estimate, before, update, clock) in reversed(list(enumerate(model.checkpoints))):
        later = model.checkpoints[at + 1 :]
        since = old.clock + old.changed - later[0].clock if later else 0
        if before == model.fingerprints.digest or (
            update == forgotten.digest and 2 * since < left.rows
        ):
            posterior = Posterior.start(
                old.free, old.earlier, left.rows, left.class_weight, clock + 1
            )
            if before != model.fingerprints.digest:  # other rows have come, and taught it nothing
                posterior = posterior._replace(changed=since)
            return online.settled(
                model.replace(
                    head=head,
                    posterior=posterior,
                    last_estimate=estimate,
                    estimate_note="",
                    outcomes=model.outcomes.take(model.outcomes.clock <= clock),
                    checkpoints=model.checkpoints[:at],
                )
            )
    return None
