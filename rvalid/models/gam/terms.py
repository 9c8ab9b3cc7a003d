"""The `s()` terms of a formula, set apart from its parametric terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from rvalid.errors import RvalidError
from rvalid.formula.design import Design
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import Call, Literal, Node, deparse, is_call, names_in, walk
from rvalid.formula.terms import Terms, expand
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import count, labels_of, scalar
from rvalid.text import clip, quoted

_BASES = ("tp", "cr", "cc")
_USUAL_K = {1: 10, 2: 30}
_MOST_K = 500
_OTHER_SMOOTHERS = ("te", "ti", "t2")
_INSTEAD = {
    "df": "The degrees of freedom are estimated; k sets their limit. For a fixed number write ns(x, 4).",
    "fx": "For a spline with no penalty write ns(x, 4).",
    "sp": "The smoothing is always estimated. For a spline with no penalty write ns(x, 4).",
    "re": "For random effects use lmer() or glmer().",
    "fs": "For a curve in each level write g + s(x, by = g).",
}


@dataclass(frozen=True)
class SmoothTerm:
    """A call of `s()`. Its `k` and `bs` may be names in `env`, which is how `tune` varies them."""

    written: str
    covariates: tuple[Node, ...]
    by: Node | None
    k: Node | None
    bs: Node | None

    @property
    def label(self) -> str:
        """mgcv's name for it, less any `by`."""
        return f"s({','.join(map(deparse, self.covariates))})"

    def variables(self) -> dict[str, Node]:
        return {deparse(node): node for node in [*self.covariates, *filter(None, [self.by])]}

    def basis(self, env: Mapping[str, Any]) -> str:
        name = "tp" if self.bs is None else " ".join(labels_of(self._setting(self.bs, env)))
        if name not in _BASES:
            remedy = _INSTEAD.get(name, f"It has {quoted(_BASES)}.")
            raise RvalidError(f"gam does not have the basis bs = {clip(name)!r}, in {clip(self.written)}. {remedy}")
        if name != "tp" and len(self.covariates) > 1:
            raise RvalidError(f"bs = {name!r} is for one variable, and {clip(self.written)} has two. Leave bs out.")
        return name

    def size(self, env: Mapping[str, Any]) -> int:
        """The number of basis functions. As in mgcv, −1 asks for the default."""
        name = f"k in {clip(self.written)}"
        if self.k is None or scalar(given := self._setting(self.k, env), name) == -1:
            return _USUAL_K[len(self.covariates)]
        return count(given, name, 4 if self.basis(env) == "cc" else len(self.covariates) + 2, _MOST_K)

    def width(self, design: Design, env: Mapping[str, Any]) -> int:
        """The number of its columns. Summing to zero costs one, and so does closing a cycle."""
        each = self.size(env) - (self.basis(env) == "cc")
        if self.by is None:
            return each - 1
        factor = design.factors.get(deparse(self.by))
        return each if factor is None else (each - 1) * (len(factor.levels) - factor.ordered)

    def _setting(self, node: Node, env: Mapping[str, Any]) -> Any:
        if unknown := [name for name in names_in(node) if name not in env]:
            raise RvalidError(
                f"{clip(self.written)} names {quoted(unknown)}, which has no value. Give it one in env= or in the "
                'grid of tune. The name of a basis needs quotes, as in bs = "cr".'
            )
        return Evaluator(Table({}, 1, ()), env, {}).variable(node)


@lru_cache(maxsize=256)
def with_smooths_apart(formula: str, header: tuple[str, ...]) -> tuple[Terms, tuple[SmoothTerm, ...]]:
    """The parametric terms, with the smooths' covariates among their variables, and the smooths."""
    terms = expand(formula, header)
    smooths = {label: read_smooth(node) for label, node in terms.variables.items() if is_call(node, "s")}
    for term in terms.terms:
        if len(term) > 1 and smooths.keys() & set(term):
            raise RvalidError(
                f"A smooth cannot be part of an interaction, as in {clip(':'.join(term))}. For a curve in each level "
                "of a factor write g + s(x, by = g), and for a surface s(x, z)."
            )
    variables: dict[str, Node] = {}
    for label, node in terms.variables.items():
        variables |= smooths[label].variables() if label in smooths else {label: node}
    for label, node in variables.items():
        _refuse_other_smoothers(label, node)
    parametric = tuple(term for term in terms.terms if term[0] not in smooths)
    return replace(terms, variables=variables, terms=parametric, smooths=tuple(smooths)), tuple(smooths.values())


def _refuse_other_smoothers(label: str, node: Node) -> None:
    for part in walk(node):
        if is_call(part, "s"):
            raise RvalidError(f"s() must be a term of its own, and cannot stand inside {clip(label)}.")
        if any(is_call(part, name) for name in _OTHER_SMOOTHERS):
            raise RvalidError(
                f"gam does not have tensor products such as {clip(deparse(part))}. Write s(x, z), or if the two have "
                "different units s(scale(x), scale(z))."
            )


def read_smooth(call: Node) -> SmoothTerm:
    assert isinstance(call, Call)
    written = deparse(call)
    covariates = tuple(value for name, value in call.arguments if not name)
    named = {name: value for name, value in call.arguments if name}
    for name in named:
        if name not in ("k", "bs", "by"):
            remedy = _INSTEAD.get(name, "It takes k, bs and by.")
            raise RvalidError(f"s() does not take {clip(name)} =, as in {clip(written)}. {remedy}")
    if any(isinstance(node, Literal) for node in covariates):
        raise RvalidError(f"{clip(written)} has a constant among its variables. Name the size, as in s(x, k = 5).")
    if len(set(covariates)) < len(covariates) or len(covariates) not in _USUAL_K:
        raise RvalidError(f"A smooth takes one variable or two different ones, which {clip(written)} does not.")
    return SmoothTerm(written, covariates, named.get("by"), named.get("k"), named.get("bs"))
