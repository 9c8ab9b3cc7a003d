"""The names and settings of tuning candidates, without the many digits that a computed grid has."""

import re
from collections.abc import Sequence

_LEAST_DIGITS = 4
_FULL_DIGITS = 17
_SETTING = re.compile(r"(?<==)-?\d+\.\d+(e[-+]\d+)?(?=, |$)")


def short_names(names: Sequence[str]) -> list[str]:
    """'alpha=1.873817422860385' as 'alpha=1.874', with more digits if two names would otherwise be alike."""
    for digits in range(_LEAST_DIGITS, _FULL_DIGITS):
        shortened = [_short_name(name, digits) for name in names]
        if len(set(shortened)) == len(set(names)):
            return shortened
    return list(names)


def short_values(values: Sequence[object]) -> list[str]:
    """The values of one setting as text, rounded as in `short_names`."""
    return [name.removeprefix("=") for name in short_names([f"={value}" for value in values])]


def _short_name(name: str, digits: int) -> str:
    return _SETTING.sub(lambda found: _rounded(found[0], digits), name)


def _rounded(number: str, digits: int) -> str:
    return min(number, repr(float(f"{float(number):.{digits}g}")).removesuffix(".0"), key=len)
