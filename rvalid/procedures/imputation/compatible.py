"""Imputations that agree with the model's interactions and curves (Bartlett et al. 2015, Stat. Methods Med. Res. 24).

A regression of a column on the response and the main effects draws gaps that show no interaction and no curve, and so
flattens both. Here candidates come from the other predictors alone, and the model's likelihood chooses among them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family, binomial, gaussian, poisson
from rvalid.formula.design import Design, evaluate, lay_out
from rvalid.formula.syntax import names_in
from rvalid.formula.terms import expand
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import UnseenLevelError
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.models.linear.likelihood import Likelihood
from rvalid.numerics.linalg import orthonormalise
from rvalid.procedures.base_models import base_models
from rvalid.procedures.imputation.columns import Predictor, with_typical, written

_CANDIDATES = 20
_MOST_CELLS = 5_000_000
"""Of the candidates' model matrix. Beyond that there are fewer candidates."""
_ROWS_PER_COLUMN = 3
"""With fewer, the likelihood would mostly follow the imputations that it was fitted to."""
_SPLINE_DF = 4
_ALIASED = 1e-7
_ROUGH = 1e-3
"""The error left in a linear predictor, which is far less than that of a draw."""


class _Outcome(NamedTuple):
    """One generalised linear model's part of the response. A time to an event has its Nelson-Aalen `hazard`."""

    family: Family
    y: Floats
    weights: Floats
    hazard: Floats | None = None


class _Draw(NamedTuple):
    """An outcome's parameters. `baseline` is each row's log cumulative hazard, or 0."""

    outcome: _Outcome
    beta: Floats
    baseline: Floats
    dispersion: float

    def log_likelihood(self, rows: Ints, columns: Floats, offset: Floats) -> Floats:
        family, y, weights, _ = self.outcome
        eta = self.beta @ columns + offset + self.baseline[rows]
        return -weights[rows] * family.unit_deviance(y[rows], family.curve.inverse(eta)) / (2 * self.dispersion)


@dataclass(frozen=True, eq=False)
class SubstantiveModel:
    """The columns of every formula that the model may fit, and the response. It leaves out any random effects."""

    table: Table
    predictors: Sequence[Predictor]
    designs: Sequence[Design]
    outcomes: Sequence[_Outcome]

    @cached_property
    def width(self) -> int:
        return 1 + sum(len(design.names) for design in self.designs)

    def candidates(self, gaps: int) -> int:
        """How many to offer for each of so many gaps."""
        return int(np.clip(_MOST_CELLS // (gaps * self.width), 1, _CANDIDATES))

    def _matrix(self, table: Table, values: Floats) -> tuple[Floats, Floats]:
        """The transposed model matrix of some rows once they are filled, and their offset."""
        filled = written(table, self.predictors, values)
        variables = [design.variables(filled) for design in self.designs]
        blocks = [design.columns(each, table.n) for design, each in zip(self.designs, variables, strict=True)]
        return np.vstack([np.ones(table.n), *blocks]), self.designs[0].offset_of_new(variables[0], table.n)

    def draw(self, values: Floats, earlier: Sequence[_Draw], random: np.random.Generator) -> list[_Draw]:
        """Parameters from their approximate posterior, given the rows as they are now filled."""
        columns, offset = self._matrix(self.table, values)
        betas = [each.beta for each in earlier] or [np.zeros(len(columns))] * len(self.outcomes)
        return [_draw(each, columns, offset, beta, random) for each, beta in zip(self.outcomes, betas, strict=True)]

    def log_likelihood(self, draws: Sequence[_Draw], rows: Ints, values: Floats) -> Floats:
        """Of those rows' responses, were their predictors these. It is −∞ where a term has no value."""
        columns, offset = self._matrix(self.table.take(rows), values)
        total = np.sum([each.log_likelihood(rows, columns, offset) for each in draws], axis=0)
        return np.where(np.isnan(total), -np.inf, total)


def substantive_model(
    model: Model, sample: Sample, predictors: Sequence[Predictor], values: Floats, response: Floats
) -> SubstantiveModel | None:
    """None where regressions on the main effects will do. `response` is as for `by_draws`."""
    if model.traits.is_fixed or not model.traits.has_coefficients or not any(each.has_gaps for each in predictors):
        return None
    filled = written(sample.table, predictors, with_typical(values, predictors))
    completed = replace(sample, table=replace(filled, observed=sample.table), context=None)
    designs = [
        _as_columns(part.learn(completed)[1]) for part in {part.full_formula: part for part in model.parts()}.values()
    ]
    names = {name for design in designs for name in design.names}
    if _ROWS_PER_COLUMN * len(names) > sample.table.n:
        return None
    if not any(_is_beyond_main_effect(each, design) for each in predictors if each.has_gaps for design in designs):
        return None
    return SubstantiveModel(sample.table, predictors, designs, list(_outcomes(model, sample, response)))


def _as_columns(design: Design) -> Design:
    """With terms for the variables that make no columns: a smooth's numbers get a spline, and strata get dummies."""
    terms = design.terms
    in_use = {*terms.offsets, *(label for term in terms.terms for label in term)}
    others = [label for label in terms.variables if label not in in_use]
    if not others:
        return design
    curves = [f"ns({label}, {_SPLINE_DF})" for label in others if terms.smooths and label not in design.factors]
    added = expand(f"~ {' + '.join(['1', *curves])}", design.source.header)
    factors = tuple((label,) for label in others if label in design.factors)
    terms = replace(terms, variables=terms.variables | added.variables, terms=(*terms.terms, *factors, *added.terms))
    return lay_out(*evaluate(terms, design.source, design.env), design.source.n)[1]


def _is_beyond_main_effect(predictor: Predictor, design: Design) -> bool:
    """Whether it shares a term with another column, or is a number that makes several columns."""
    widths = 0
    for term, width in zip(design.terms.terms, design.widths, strict=True):
        nodes = (design.terms.variables[label] for label in term)
        names = {name for node in nodes for name in names_in(node) if name in design.source.columns}
        if predictor.name in names:
            if len(names) > 1:
                return True
            widths += width
    return widths > 1 and predictor.classes is None


def _outcomes(model: Model, sample: Sample, response: Floats) -> Iterator[_Outcome]:
    base = base_models(model)[0]
    weights = base.parts()[0].fitting_weights(sample)
    weights = np.ones(sample.table.n) if weights is None else weights
    if sample.response.as_predictors() is not None:  # A Cox model's likelihood is Poisson's, given its baseline.
        for struck, hazard in zip(*np.split(response, 2), strict=True):
            yield _Outcome(poisson, struck, weights * (hazard > 0), hazard)
    elif sample.response.has_several_classes:  # Each class against those before it.
        for code in np.unique(sample.response.values)[1:]:
            yield _Outcome(binomial, 1.0 * (sample.response.values == code), weights * (sample.response.values <= code))
    else:
        yield _Outcome(base.traits.family or (binomial if sample.response.classes else gaussian), response[0], weights)


def _draw(outcome: _Outcome, columns: Floats, offset: Floats, earlier: Floats, random: np.random.Generator) -> _Draw:
    family, y, weights, hazard = outcome
    baseline = np.zeros(len(y))
    if hazard is not None:  # Breslow's estimate, under the earlier coefficients.
        times = np.unique(hazard, return_inverse=True)[1]
        at_risk = np.cumsum(np.bincount(times, weights * np.exp(earlier @ columns + offset))[::-1])[::-1]
        cumulative = np.nancumsum(np.bincount(times, weights * y) / at_risk)[times]
        baseline = np.log(np.where(cumulative > 0, cumulative, 1))
    used = np.flatnonzero(weights)
    qr = orthonormalise(columns, weights, _ALIASED)
    problem = Likelihood(qr.basis(columns[:, used]), y[used], weights[used], (offset + baseline)[used], family)
    found = problem.maximise(tolerance=_ROUGH)
    beta, dispersion = found.beta, 1.0
    if found.status == "converged":  # Otherwise there is no posterior to speak of.
        if family.has_dispersion or (hazard is None and family.response_kind == poisson.response_kind):
            squares = np.sum(family.residuals(problem.y, problem.eta(beta), problem.weights, "pearson") ** 2)
            dispersion = float(squares / random.chisquare(max(len(used) - len(beta), 1)))
        information = problem.information(problem.working_weights(beta)).cross
        spread, axes = np.linalg.eigh(information)
        root = axes / np.sqrt(np.maximum(spread, _ALIASED * spread.max())) @ axes.T
        beta = beta + np.sqrt(dispersion) * root @ random.normal(size=len(beta))
    every = np.zeros(len(columns))
    every[qr.kept] = np.linalg.solve(qr.upper, beta)
    return _Draw(outcome, every, baseline, dispersion)


def choose(
    model: SubstantiveModel,
    draws: Sequence[_Draw],
    values: Floats,
    j: int,
    rows: Ints,
    offered: Floats,
    random: np.random.Generator,
) -> Floats:
    """For each gap of column j, its present value or one of those `offered` that is not NaN, by their likelihoods.

    Keeping the present value among them makes this an exact step of a Markov chain, however few the others are.
    """
    offered = np.vstack([values[j, rows], offered])
    repeated = np.tile(rows, len(offered))
    tried = values[:, repeated]
    tried[j] = np.where(np.isnan(offered), offered[0], offered).reshape(-1)
    try:
        log_likelihood = model.log_likelihood(draws, repeated, tried).reshape(offered.shape)
    except UnseenLevelError:  # A term such as factor(round(x)) made a level that has no coefficient.
        return np.asarray(offered[0])
    log_likelihood[np.isnan(offered)] = -np.inf
    picks = np.argmax(log_likelihood + random.gumbel(size=offered.shape), axis=0)
    return np.asarray(offered[picks, np.arange(len(rows))])
