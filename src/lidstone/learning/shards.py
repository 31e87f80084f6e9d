"""Training a model like another, so that the two can merge."""

from dataclasses import replace

from lidstone.columns.labels import positions
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.errors import LidstoneError
from lidstone.evaluation.held_out import HeldOut, measured
from lidstone.grouping.groups import grouped
from lidstone.learning.passes import require_rows, warn_of_losses
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import Model
from lidstone.model.posterior import Posterior
from lidstone.model.settings import Settings
from lidstone.model.statistics import NO_CLASSES
from lidstone.tuning import online, window
from lidstone.tuning.candidates import with_candidates
from lidstone.tuning.constants import CHECK_ROWS
from lidstone.tuning.sizes import sample_size


def train_like(settings: Settings, corpus: Corpus, like: Model) -> Model:
    if settings.refine:
        raise LidstoneError("Models trained like another are for merging, which refine rules out.")
    shared = (
        "textbook",
        "kinds",
        "ngram_range",
        "char_ngrams",
        "stop_words",
        "encoder",
        "min_df",
        "max_features",
        "missing",
        "informative_missing",
    )
    kept = {name: getattr(like.settings, name) for name in shared}
    alpha = like.settings.alpha if settings.alpha == 1 else settings.alpha
    if like.statistics.twinned:
        like = online.caught_up(window.summed_up(like).without_twins())
    like = with_candidates(like, now=True)
    if settings.encoder:  # the same one, perhaps in another place
        like, kept["encoder"] = like.with_settings(encoder=settings.encoder), settings.encoder
    kept["label_separator"] = settings.label_separator or like.settings.label_separator
    settings, blank = replace(settings, **kept, alpha=alpha), like.statistics.blank(NO_CLASSES)
    size = CHECK_ROWS * bool(like.posterior)
    done = require_rows(
        corpus.run(
            Counting(
                settings,
                like.plan,
                blank,
                size,
                fingerprints=None if like.plan.textbook else Fingerprints(),
            )
        )
    )
    warn_of_losses(done)
    statistics, prints = done.statistics, done.fingerprints or Fingerprints()
    renumbered, label = like.for_classes(statistics.classes), corpus.label or like.label
    model = Model(
        settings,
        like.plan,
        statistics,
        renumbered.head,
        renumbered.posterior,
        label=label,
        groups=corpus.groups,
        shard=True,
        fingerprints=prints,
        usual=like.usual,
        label_head=renumbered.label_head and renumbered.label_head._replace(model_rows=0),
        declared=like.declared if like.plan.label_matrix else None,
    )
    if done.sample is None:
        return model
    assert model.posterior
    # Its head still stands for the other model's rows. Merging weighs that against the whole.
    old = model.posterior
    posterior = Posterior.start(
        old.free, old.earlier, old.taught, old.class_weight, statistics.rows
    )
    model = model.replace(posterior=posterior)
    if (positions(model.classes, like.classes) < 0).any():
        model = online.caught_up(model)
    size, sample = min(size, sample_size(model)), done.sample.for_classes(model.classes)
    sample = grouped(sample, model.plan, size, statistics.rows, settings.n_jobs).sample
    return measured(model, HeldOut.of(model, sample))
