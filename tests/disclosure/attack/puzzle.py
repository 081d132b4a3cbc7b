"""Unknown whole numbers under linear and other constraints, and which of them have only one solution.

Bounds are passed from constraint to constraint, the unknowns of the non-linear conditions are enumerated,
and what remains is an integer program. The search is complete, so it misses no secret.
"""

import math
from collections import defaultdict, deque
from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

LARGEST = 1_000_000
MOST_COMBINATIONS = 300_000  # a condition on more than these waits until the bounds have narrowed


class Contradiction(Exception):
    """No numbers fit the constraints."""


def narrowed(bounds, name, least, most):
    """Narrow the bounds of an unknown in place, and say whether that changed them."""
    before = bounds.get(name, (0, LARGEST))
    bounds[name] = low, high = max(before[0], math.ceil(least)), min(before[1], math.floor(most))
    if low > high:
        raise Contradiction(name)
    return (low, high) != before


class Sum:
    """The sum of some unknowns, each with a sign, lies in a range."""

    def __init__(self, signs, least, most):
        self.names, self.signs, self.least, self.most = list(signs), list(signs.values()), least, most

    def narrow(self, bounds):
        ends = [
            bounds[name] if sign > 0 else (-bounds[name][1], -bounds[name][0])
            for name, sign in zip(self.names, self.signs, strict=True)
        ]
        low, high = map(sum, zip(*ends, strict=True))
        for name, sign, (own_low, own_high) in zip(self.names, self.signs, ends, strict=True):
            least, most = self.least - high + own_high, self.most - low + own_low
            if least > own_low or most < own_high:
                narrowed(bounds, name, *((least, most) if sign > 0 else (-most, -least)))
                yield name


class Condition:
    """A function of arrays of some unknowns is true."""

    def __init__(self, names, holds):
        self.names, self.holds, self.known = names, holds, None

    def combinations(self, bounds):
        """The values that meet it, shape (names, combinations), or None while there are too many to try."""
        box = np.array([bounds[name] for name in self.names])
        if self.known is None or (box[:, :1] < self.box[:, :1]).any() or (box[:, 1:] > self.box[:, 1:]).any():
            if np.prod(np.diff(box) + 1.0) > MOST_COMBINATIONS:
                return None
            grid = np.meshgrid(*(np.arange(low, high + 1.0) for low, high in box))
            with np.errstate(all="ignore"):
                self.box, self.known = box, np.array(grid)[:, self.holds(*grid)]
        return self.known[:, ((self.known >= box[:, :1]) & (self.known <= box[:, 1:])).all(axis=0)]

    def narrow(self, bounds):
        if (found := self.combinations(bounds)) is None:
            return
        if not found.size:
            raise Contradiction(self.names)
        for name, values in zip(self.names, found, strict=True):
            if narrowed(bounds, name, values.min(), values.max()):
                yield name


class Puzzle:
    """An unknown is named by any hashable, and exists once it is mentioned."""

    def __init__(self):
        self.bounds, self.sums, self.conditions = {}, [], []
        self.counts, self.values = set(), set()  # the secrets: counts of patients, and patients' values
        self.random = np.random.default_rng(0)

    def between(self, name, least=0, most=LARGEST):
        narrowed(self.bounds, name, least, most)

    def total(self, added, taken=(), least=0, most=0):
        """The sum of some unknowns, less that of others, lies in a range."""
        signs = {name: 1 for name in added if name not in taken}
        signs |= {name: -1 for name in taken if name not in added}
        for name in signs:
            self.between(name)
        self.sums += [Sum(signs, least, most)] if signs else []

    def rest(self, name, whole, *parts):
        """Name what some parts leave of a whole. It is a count of patients too."""
        self.total([name, *parts], [whole])
        self.counts.add(name)
        return name

    def where(self, names, holds):
        for name in names:
            self.between(name)
        self.conditions.append(Condition(names, holds))

    def pinned(self, limit):
        """The secrets that have one solution: counts of 1 to `limit - 1`, and any patient's value."""
        self._propagate(self.bounds, [*self.sums, *self.conditions])
        for condition in self.conditions:
            condition.known = None  # fewer combinations are left to sift
        if (first := self._solve({}, {})) is None:
            raise Contradiction
        open_ = {name for name in self.counts if 0 < first[name] < limit} | self.values
        fixed = {name for name in open_ if len(set(self.bounds[name])) == 1}
        open_ = sorted(open_ - fixed, key=repr)
        while open_:
            # Another solution clears every secret that it changes, so all of them are pushed at once.
            name, costs = open_[0], dict(zip(open_, self.random.choice([-1, 1], len(open_)), strict=True))
            lower, higher = {name: (0, first[name] - 1)}, {name: (first[name] + 1, LARGEST)}
            if other := self._solve(lower, costs) or self._solve(higher, costs):
                open_ = [name for name in open_ if other[name] == first[name]]
            else:
                fixed.add(open_.pop(0))
        return {name: first[name] for name in fixed}

    def allows(self, values):
        """Whether some solution has these values."""
        return self._solve({name: (value, value) for name, value in values.items()}, {}) is not None

    @cached_property
    def _watchers(self):
        watchers = defaultdict(list)
        for constraint in (*self.sums, *self.conditions):
            for name in constraint.names:
                watchers[name].append(constraint)
        return watchers

    def _propagate(self, bounds, constraints):
        """Sums go first, since they are cheap."""
        queue, waiting = deque(constraints), set(constraints)
        while queue:
            waiting.remove(constraint := queue.popleft())
            for name in constraint.narrow(bounds):
                for other in self._watchers[name]:
                    if other not in waiting:
                        waiting.add(other)
                        (queue.appendleft if isinstance(other, Sum) else queue.append)(other)

    def _solve(self, ranges, costs, bounds=None):
        """A solution within some further ranges, or None."""
        bounds = dict(bounds or self.bounds)
        try:
            changed = [name for name, ends in ranges.items() if narrowed(bounds, name, *ends)]
            self._propagate(bounds, dict.fromkeys(each for name in changed for each in self._watchers[name]))
        except Contradiction:
            return None
        for condition in self.conditions:
            free = [name for name in condition.names if bounds[name][0] < bounds[name][1]]
            if free and (found := condition.combinations(bounds)) is not None:
                for value in self.random.permutation(np.unique(found[condition.names.index(free[0])])):
                    if solution := self._solve({free[0]: (value, value)}, costs, bounds):
                        return solution
                    if not self._integer_program({}, bounds):  # the sums alone rule out the other values too
                        return None
                return None
        return self._integer_program(costs, bounds)

    @cached_property
    def _linear(self):
        places = {name: place for place, name in enumerate(self.bounds)}
        entries = [
            (sign, row, places[name])
            for row, each in enumerate(self.sums)
            for name, sign in zip(each.names, each.signs, strict=True)
        ]
        signs, *where = zip(*entries, strict=True)
        ranges = np.array([(each.least, each.most) for each in self.sums]).T
        return LinearConstraint(coo_array((signs, where), shape=(len(self.sums), len(places))), *ranges)

    def _integer_program(self, costs, bounds):
        found = milp(
            [costs.get(name, 0) for name in bounds],
            integrality=1,
            bounds=Bounds(*np.array([*bounds.values()]).T),
            constraints=self._linear,
        )
        return None if found.status == 2 else dict(zip(bounds, map(round, found.x), strict=True))
