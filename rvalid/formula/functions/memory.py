"""What the calls in a formula learn from the training rows, kept for replay on new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

T = TypeVar("T")

Effect = Literal["levels", "affine", "span"]
"""How other training rows would change a call's result.

"levels": not at all, provided that every level occurs. "affine": to other combinations of the same columns and
a constant. "span": in any way.
"""


@dataclass(frozen=True)
class Memory:
    """One call's place in a design's store of learned state.

    `in_whole_table` gives what the call learns from the table that the rows were taken from, or None without one.
    """

    store: dict[str, Any]
    key: str
    effects: dict[str, Effect]
    in_whole_table: Callable[[], Any] = lambda: None

    def learn(self, effect: Effect | None, compute: Callable[[], T]) -> T:
        """Compute the state on first use, which is on the training rows, and recall it ever after."""
        if effect:
            self.effects[self.key] = effect
        if self.key not in self.store:
            self.store[self.key] = compute()
        return cast(T, self.store[self.key])
