"""scikit-learn's five Naive Bayes classifiers. docs/scikit-learn.md lists every difference."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.errors import LidstoneError
from lidstone.estimators.matrix import MatrixClassifier, frozen
from lidstone.families.bernoulli import Bernoulli
from lidstone.families.codes import Codes
from lidstone.families.family import Family
from lidstone.families.gaussian import Gaussian
from lidstone.families.multinomial import Complement, Multinomial
from lidstone.kernels.arrays import Array, Floats
from lidstone.model.decisions import log_shares, prior_of
from lidstone.model.statistics import LEAST_ALPHA


class GaussianNB(MatrixClassifier):
    """Each column is normal within each class. Takes dense and sparse input.

    Parameters
    ----------
    priors : array of shape (n_classes,), optional
        The classes' probabilities. By default, their shares of the rows.
    var_smoothing : float, optional
        As in scikit-learn: this share of the largest column variance is added to all variances.
        By default nothing is added, and a class with no spread in a column borrows the others'.
    """

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors, self.var_smoothing = priors, var_smoothing

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        return Gaussian(columns, 0)

    def _settle(self, classes: Array, width: int) -> Callable[[], None]:
        _check_number("var_smoothing", self.var_smoothing)
        prior_of(self.priors, classes, np.ones(len(classes)))

        def apply() -> None:
            self.class_prior_ = prior_of(self.priors, classes, self.class_count_)
            self._family.var_smoothing = self.var_smoothing

        return apply

    def _offset(self) -> Floats:
        return log_shares(np.ascontiguousarray(self.class_prior_, float))

    @property
    def theta_(self) -> Array:
        """Each class's mean of each column."""
        return frozen(self._family.normals().mean)

    @property
    def var_(self) -> Array:
        """Each class's variance of each column, as used for predicting."""
        return frozen(self._family.normals().variance)

    @property
    def epsilon_(self) -> float:
        """What `var_smoothing` added to the variances."""
        return float(self._family.normals().added)


class _Discrete(MatrixClassifier):
    """The parameters that the four other classifiers share."""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha, self.force_alpha = alpha, force_alpha
        self.fit_prior, self.class_prior = fit_prior, class_prior

    def _settle(self, classes: Array, width: int) -> Callable[[], None]:
        alpha = self._checked_alpha(width)
        for name in ("fit_prior", "force_alpha", "norm"):
            if (value := getattr(self, name, True)) not in (True, False):
                raise LidstoneError(f"The {name!r} parameter must be True or False, not {value!r}.")
        priors = "uniform" if self.class_prior is None and not self.fit_prior else self.class_prior
        prior_of(priors, classes, np.ones(len(classes)))

        def apply() -> None:
            self._alpha = alpha
            self.class_log_prior_ = log_shares(prior_of(priors, classes, self.class_count_))

        return apply

    def _checked_alpha(self, width: int) -> Any:
        alpha = np.array(np.nan if isinstance(self.alpha, str) else self.alpha, dtype=float)
        if alpha.shape not in ((), (width,)) or not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise LidstoneError(
                f"The 'alpha' parameter must be a number from 0 up, or {width} such numbers, "
                f"one for each feature. Got {self.alpha!r} instead."
            )
        if not self.force_alpha and alpha.min() < 1e-10:
            warnings.warn(
                "alpha too small: setting alpha = 1.0e-10. Use force_alpha=True to keep it.",
                stacklevel=5,
            )
            alpha = np.maximum(alpha, 1e-10)
        return np.maximum(alpha, LEAST_ALPHA) if alpha.ndim else float(alpha)

    def _offset(self) -> Floats:
        return self.class_log_prior_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = not isinstance(self, BernoulliNB)
        return tags


class _Linear(_Discrete):
    @property
    def feature_count_(self) -> Array:
        """Each class's weighted sum of each feature."""
        return frozen(self._family.sums)

    @property
    def feature_log_prob_(self) -> Array:
        """Each feature's smoothed log probability in each class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return frozen(self._family.log_probabilities(self._alpha))


class MultinomialNB(_Linear):
    """Counts or TF-IDF weights, drawn from one distribution over the features in each class.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default 1
        The pseudocount. 0 is plain maximum likelihood.
    force_alpha : bool, default True
        If False, alpha is raised to at least 1e-10.
    fit_prior : bool, default True
        If False, all classes are equally likely.
    class_prior : array of shape (n_classes,), optional
        The classes' probabilities. By default, their shares of the rows.
    """

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        return Multinomial(columns, 0)


class ComplementNB(_Linear):
    """Scores each class by how badly the other classes fit, which suits uneven classes.

    The parameters are `MultinomialNB`'s, and `norm`, which scales each class's weights to sum
    to 1. The scores have no prior unless `class_prior` gives one.
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.norm = norm

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        return Complement(columns, 0)

    def _settle(self, classes: Array, width: int) -> Callable[[], None]:
        shared = super()._settle(classes, width)

        def apply() -> None:
            shared()
            self._family.norm = self.norm

        return apply

    def _checked_alpha(self, width: int) -> Any:
        return np.maximum(super()._checked_alpha(width), LEAST_ALPHA)  # nothing is impossible here

    def _offset(self) -> Floats:
        return np.zeros(len(self.classes_)) if self.class_prior is None else self.class_log_prior_

    @property
    def feature_all_(self) -> Array:
        """Each feature's weighted sum over all classes."""
        return frozen(self._family.sums.sum(axis=0))


class BernoulliNB(_Linear):
    """Each feature is present or absent, and both are evidence.

    The parameters are `MultinomialNB`'s, and `binarize`: values above it count as present.
    With None, the input must be between 0 and 1 already.
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        _check_number("binarize", self.binarize)
        family = Bernoulli(columns, 0)
        family.threshold = self.binarize
        return family


class CategoricalNB(_Discrete):
    """Each column holds categories, numbered from 0. An unseen or missing one is no evidence.

    The parameters are `MultinomialNB`'s, with a single `alpha`, and `min_categories`: the least
    number of categories, for all columns or for each.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        return Codes(columns, 0)

    def _settle(self, classes: Array, width: int) -> Callable[[], None]:
        _check_number("alpha", self.alpha)
        least = np.array(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (width,)):
            raise LidstoneError(
                f"'min_categories' should have integral type and shape () or ({width},)."
            )
        shared = super()._settle(classes, width)

        def apply() -> None:
            shared()
            self._family.widen(np.broadcast_to(least, width).astype(np.int64))
            self.n_categories_ = self._family.sizes.copy()

        return apply

    @property
    def category_count_(self) -> list[Array]:
        """For each column, the weight of each category in each class."""
        family = self._family
        return [frozen(part.T) for part in np.split(family.counts, family.starts[:-1])[1:]]

    @property
    def feature_log_prob_(self) -> list[Array]:
        """For each column, each category's smoothed log probability in each class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            smoothed = [counts + self._alpha for counts in self.category_count_]
            return [frozen(np.log(table / table.sum(axis=1, keepdims=True))) for table in smoothed]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _check_number(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise LidstoneError(
            f"The {name!r} parameter must be a number from 0 up. Got {value!r} instead."
        )
