"""R's random stream: `Stream(s)` draws what `sample()` draws after `set.seed(s)` in R 3.6 and later."""

import secrets
from typing import Any

import numpy as np

from rvalid.arguments import whole
from rvalid.arrays import Ints

_LARGEST_SEED = 2**31 - 1
_LOOP_BELOW = 1024


def resolve_seed(seed: Any) -> int:
    """The caller's seed, checked, or a fresh one."""
    return secrets.randbelow(10**6) if seed is None else whole("seed", seed, -_LARGEST_SEED, _LARGEST_SEED)


def derive_seed(seed: int, *path: int) -> int:
    """A seed for one part of a run, which leaves the stream that makes the splits alone."""
    return int(np.random.SeedSequence([seed % 2**32, *path]).generate_state(1)[0] >> 1)


class Stream:
    """Mersenne Twister words turned into positions, counted from 0, by R's rejection rule."""

    def __init__(self, seed: int) -> None:
        state, steps = seed % 2**32, []
        for _ in range(51 + 624):
            state = (69069 * state + 1) % 2**32
            steps.append(state)
        self._generator = np.random.MT19937(0)
        self._generator.state = {"bit_generator": "MT19937", "state": {"key": np.array(steps[51:], "u4"), "pos": 624}}
        self._waiting: Ints = np.empty(0, np.int64)

    def with_replacement(self, n: int, size: int) -> Ints:
        """`sample(n, size, replace = TRUE)`."""
        parts: list[Ints] = []
        while size:
            candidates = self._peek(n, min(2 * size + 16, 1 << 18))
            accepted = np.flatnonzero(candidates < n)[:size]
            self._spend(n, accepted[-1] + 1 if len(accepted) == size else len(candidates))
            parts.append(candidates[accepted])
            size -= len(accepted)
        return np.concatenate(parts)

    def sample(self, n: int, size: int | None = None) -> Ints:
        """`sample(n, size)`."""
        size = n if size is None else size
        if n > 10**7 and size <= n / 2:
            return self._sample_by_rejection(n, size)
        parts: list[Ints] = []
        left = n
        while left > n - size:
            # One batch never crosses a power of two, where the number of bits changes.
            wanted = left - max(n - size, 1 << _bits(left) >> 1)
            parts.append(self._shrinking(left, wanted) if left > _LOOP_BELOW else self._few(left, left - n + size))
            left -= len(parts[-1])
        return _resolve_swaps(np.concatenate(parts), n)

    def _sample_by_rejection(self, n: int, size: int) -> Ints:
        """R's method for a small share of a huge population: draw with replacement and pass over repeats."""
        drawn: Ints = np.empty(0, np.int64)
        while len(drawn) < size:
            drawn = np.concatenate([drawn, self.with_replacement(n, size - len(drawn))])
            drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return drawn

    def _shrinking(self, bound: int, wanted: int) -> Ints:
        """Up to `wanted` draws below bound, bound − 1, and so on."""
        candidates = self._peek(bound, min(max(bound // 8, 512), 1 << 15))
        # A candidate's bound depends on how many were accepted before it. Each pass settles a longer prefix.
        accepted = candidates < bound
        doubtful = np.flatnonzero(accepted & (candidates >= bound - len(candidates)))
        accepted[doubtful] = False
        room = bound - np.cumsum(accepted)[doubtful] - candidates[doubtful]
        taken = room > 0
        while not np.array_equal(taken, settled := np.cumsum(taken) - taken < room):
            taken = settled
        accepted[doubtful] = taken
        used = np.flatnonzero(accepted)[:wanted]
        self._spend(bound, used[-1] + 1 if len(used) == wanted else len(candidates))
        return candidates[used]

    def _few(self, bound: int, wanted: int) -> Ints:
        """As `_shrinking`, one draw at a time, which is quicker for short runs."""
        draws: list[int] = []
        spent = 0
        for word in self._words(2 * wanted + 16).tolist():
            spent += 1
            candidate = word & ((1 << (bound - 1).bit_length()) - 1)
            if candidate < bound:
                draws.append(candidate)
                bound -= 1
                if len(draws) == wanted:
                    break
        self._waiting = self._waiting[spent:]
        return np.array(draws, np.int64)

    def _words(self, count: int) -> Ints:
        """The top 16 bits of the next words, which stay in the stream until spent."""
        if count > len(self._waiting):
            fresh = self._generator.random_raw(max(count - len(self._waiting), 4096)) >> np.uint64(16)
            self._waiting = np.concatenate([self._waiting, fresh.view(np.int64)])
        return self._waiting[:count]

    def _peek(self, bound: int, count: int) -> Ints:
        bits = _bits(bound)
        words = self._words(count * (bits // 16 + 1)).reshape(count, -1)
        joined = words[:, 0]
        for column in words.T[1:]:
            joined = joined << 16 | column
        return joined & ((1 << bits) - 1)

    def _spend(self, bound: int, count: int) -> None:
        self._waiting = self._waiting[count * (_bits(bound) // 16 + 1) :]


def _bits(bound: int) -> int:
    return int(bound - 1).bit_length()


def _resolve_swaps(slots: Ints, n: int) -> Ints:
    """What each step takes, when step i empties `slots[i]` and refills it from slot n − 1 − i."""
    steps = np.arange(len(slots), dtype=np.int32)
    latest = np.full(n, -1, np.int32)
    latest[slots] = steps
    # The element that a step moves was left there by the last step to draw that slot, and so on back.
    source = latest[::-1][: len(slots)].copy()
    moving = np.flatnonzero(source >= 0)
    current = source.take(moving)
    source[:] = steps
    source[moving] = current
    while len(moving):
        earlier = source.take(current)
        further = np.flatnonzero(earlier != current)
        moving, current = moving.take(further), earlier.take(further)
        source[moving] = current
    # Where indices repeat numpy keeps the last value, so each pass finds one earlier draw of every slot.
    taken, following = slots.copy(), latest.take(slots)
    while len(waiting := np.flatnonzero(following != steps)):
        slots, steps, following = slots.take(waiting), steps.take(waiting), following.take(waiting)
        latest[slots] = steps
        previous = latest.take(slots)
        taken[following] = n - 1 - source.take(previous)
        following = previous
    return taken
