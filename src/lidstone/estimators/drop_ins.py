"""scikit-learn's five Naive Bayes classifiers. docs/scikit-learn.md lists every difference."""

import warnings
from numbers import Real
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.errors import LidstoneError
from lidstone.estimators.matrix import MatrixClassifier, frozen
from lidstone.export.pipelines import Registration
from lidstone.families.bernoulli import Bernoulli
from lidstone.families.codes import Codes
from lidstone.families.family import Family
from lidstone.families.gaussian import Gaussian
from lidstone.families.multinomial import Complement, Multinomial
from lidstone.kernels.arrays import Array, Floats
from lidstone.model.decisions import log_shares, prior_of
from lidstone.model.head import Head
from lidstone.model.scorer import LEAST_ALPHA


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

    _kind = "gaussian"

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors, self.var_smoothing = priors, var_smoothing

    def _new_family(self, columns: list[Column]) -> Family[Any]:
        return Gaussian(columns, 0)

    def _head(self, head: Head, classes: Array, class_weight: Floats, width: int) -> Head:
        _check_number("var_smoothing", self.var_smoothing)
        return head._replace(log_prior=log_shares(prior_of(self.priors, classes, class_weight)))

    def _configure(self, family: Gaussian) -> None:
        family.var_smoothing = self.var_smoothing

    @property
    def class_prior_(self) -> Array:
        """Each class's probability."""
        return frozen(np.exp(self._read(lambda model: model.head.log_prior)))

    @class_prior_.setter
    def class_prior_(self, prior: Any) -> None:
        self._set_log_prior(log_shares(np.array(prior, float)))

    @property
    def theta_(self) -> Array:
        """Each class's mean of each column."""
        return frozen(self._derived(lambda family, _: family.normals().mean))

    @property
    def var_(self) -> Array:
        """Each class's variance of each column, as used for predicting."""
        return frozen(self._derived(lambda family, _: family.normals().variance))

    @property
    def epsilon_(self) -> float:
        """What `var_smoothing` added to the variances."""
        return float(self._derived(lambda family, _: family.normals().added))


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

    def _head(self, head: Head, classes: Array, class_weight: Floats, width: int) -> Head:
        alpha = self._checked_alpha(width)
        for name in ("fit_prior", "force_alpha", "norm"):
            if (value := getattr(self, name, True)) not in (True, False):
                raise LidstoneError(f"The {name!r} parameter must be True or False, not {value!r}.")
        priors = "uniform" if self.class_prior is None and not self.fit_prior else self.class_prior
        log_prior = log_shares(prior_of(priors, classes, class_weight))
        return head._replace(alpha=alpha, log_prior=log_prior)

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
                stacklevel=7,
            )
            alpha = np.maximum(alpha, 1e-10)
        return np.maximum(alpha, LEAST_ALPHA) if alpha.ndim else float(alpha)

    @property
    def class_log_prior_(self) -> Array:
        """The logarithm of each class's probability."""
        return frozen(self._read(lambda model: model.head.log_prior))

    @class_log_prior_.setter
    def class_log_prior_(self, log_prior: Any) -> None:
        self._set_log_prior(log_prior)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = not isinstance(self, BernoulliNB)
        return tags


class _Linear(_Discrete):
    _kind = "multinomial"

    @property
    def feature_count_(self) -> Array:
        """Each class's weighted sum of each feature."""
        return self._derived(lambda family, _: frozen(family.sums[:]))  # type: ignore[no-any-return]

    @property
    def feature_log_prob_(self) -> Array:
        """Each feature's smoothed log probability in each class."""
        return frozen(self._derived(lambda family, alpha: family.log_probabilities(alpha)))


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

    def _head(self, head: Head, classes: Array, class_weight: Floats, width: int) -> Head:
        head = super()._head(head, classes, class_weight, width)
        return head._replace(uses_prior=self.class_prior is not None)

    def _configure(self, family: Complement) -> None:
        family.norm = self.norm

    def _checked_alpha(self, width: int) -> Any:
        return np.maximum(super()._checked_alpha(width), LEAST_ALPHA)  # nothing is impossible here

    @property
    def feature_all_(self) -> Array:
        """Each feature's weighted sum over all classes."""
        return frozen(self._derived(lambda family, _: family.sums[:].sum(axis=0)))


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

    _kind = "categorical"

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

    def _head(self, head: Head, classes: Array, class_weight: Floats, width: int) -> Head:
        _check_number("alpha", self.alpha)
        least = np.array(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (width,)):
            raise LidstoneError(
                f"'min_categories' should have integral type and shape () or ({width},)."
            )
        return super()._head(head, classes, class_weight, width)

    def _configure(self, family: Codes) -> None:
        least = 1 if self.min_categories is None else self.min_categories
        family.widen(np.broadcast_to(least, family.width).astype(np.int64))

    @property
    def n_categories_(self) -> Array:
        """The number of categories in each column."""
        return frozen(self._derived(lambda family, _: family.sizes))

    @property
    def category_count_(self) -> list[Array]:
        """For each column, the weight of each category in each class."""
        return self._derived(lambda family, _: [frozen(table) for table in family.tables()])  # type: ignore[no-any-return]

    @property
    def feature_log_prob_(self) -> list[Array]:
        """For each column, each category's smoothed log probability in each class."""

        def logs(family: Codes, alpha: float) -> list[Array]:
            smoothed = (table + alpha for table in family.tables())
            return [frozen(np.log(table / table.sum(axis=1, keepdims=True))) for table in smoothed]

        return self._derived(logs)  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _check_number(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise LidstoneError(
            f"The {name!r} parameter must be a number from 0 up. Got {value!r} instead."
        )


_DROP_INS = GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB
Registration(_DROP_INS, MatrixClassifier._read).install()
