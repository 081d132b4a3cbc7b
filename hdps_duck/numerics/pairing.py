"""Greedy 1:1 pairing, in O(n log n) where a search of all pairs is quadratic.

The functions for one score take (n,) integer positions in ascending order, and return (pairs, 2) indices
into them.
"""

from heapq import heapify, heappop, heappush

import numpy as np

from hdps_duck.numerics.arrays import Bools, Floats, Ints

WORTH_A_PASS = 0.002  # once a pass finds fewer pairs than this for each free patient, a heap is quicker


def closest_first(positions: Ints, treated: Bools, caliper: int) -> Ints:
    """Pair the closest two patients of different arms, again and again. They are always neighbours.

    A pair that is closer than the next pair on either side is certain, so most are found many at a time.
    """
    found = [_tied(positions, treated)]
    free = np.delete(np.arange(len(positions)), found[0])
    while True:
        borders = np.flatnonzero(np.diff(treated[free]))
        gaps = positions[free[borders + 1]] - positions[free[borders]]
        around = np.pad(gaps, 1, constant_values=caliper + 1)
        left = borders[(gaps < around[:-2]) & (gaps <= around[2:]) & (gaps <= caliper)]
        if len(left) <= len(free) * WORTH_A_PASS:
            return np.vstack([*found, free[_one_at_a_time(positions[free], treated[free], caliper)]])
        found.append(np.column_stack([free[left], free[left + 1]]))
        free = np.delete(free, np.append(left, left + 1))


def _tied(positions: Ints, treated: Bools) -> Ints:
    """The pairs at no distance. Within one position, the two arms pair off from the left as brackets do."""
    same = np.diff(positions) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same)) if len(same) else np.arange(0)
    steps = np.where(treated[tied], 1, -1)
    depth = np.cumsum(steps) - (steps > 0)  # equal for an opening bracket and the one that closes it
    order = np.lexsort((depth, positions[tied]))
    tied, depth = tied[order], depth[order]
    goes_on = (np.diff(positions[tied]) == 0) & (np.diff(depth) == 0)
    places = np.arange(len(goes_on))
    starts = np.maximum.accumulate(np.where(np.append(False, goes_on)[:-1], 0, places))
    left = places[goes_on & ((places - starts) % 2 == 0)]
    return np.column_stack([tied[left], tied[left + 1]])


def _one_at_a_time(positions: Ints, treated: Bools, caliper: int) -> Ints:
    """Take the closest pair of neighbours from a heap, and link the two patients on either side of it."""
    size, at, arm = len(positions), positions.tolist(), treated.tolist()
    before, after = list(range(-1, size - 1)), list(range(1, size + 1))
    # A waiting pair is one integer, gap * size + left, since a heap of tuples takes twice as long.
    borders = np.flatnonzero((treated[1:] != treated[:-1]) & (np.diff(positions) <= caliper))
    waiting = [(at[left + 1] - at[left]) * size + left for left in borders.tolist()]
    heapify(waiting)
    paired = []
    while waiting:
        gap, left = divmod(heappop(waiting), size)
        right = after[left]
        if right == size or arm[left] == arm[right] or at[right] - at[left] != gap:
            continue
        paired += [left, right]
        lower, upper = before[left], after[right]
        after[left] = after[right] = size
        if upper < size:
            before[upper] = lower
        if lower >= 0:
            after[lower] = upper
            if upper < size and arm[lower] != arm[upper] and at[upper] - at[lower] <= caliper:
                heappush(waiting, (at[upper] - at[lower]) * size + lower)
    return np.array(paired, dtype=np.int64).reshape(-1, 2)


def largest_first(positions: Ints, treated: Bools, caliper: int) -> Ints:
    """Give each target patient, from the top down, the nearest comparator patient who is still free."""
    at, below = positions.tolist(), np.flatnonzero(~treated).tolist()
    above: list[int] = []  # both stacks have their nearest patient on top
    paired = []
    for target in np.flatnonzero(treated)[::-1].tolist():
        while below and below[-1] > target:
            above.append(below.pop())
        up = at[above[-1]] - at[target] if above else caliper + 1
        down = at[target] - at[below[-1]] if below else caliper + 1
        if min(up, down) <= caliper:
            paired += [target, above.pop() if up <= down else below.pop()]
    return np.array(paired, dtype=np.int64).reshape(-1, 2)


def closest_in_plane(points: Floats, targets: Ints, others: Ints, caliper: float) -> tuple[Ints, Ints]:
    """Pair rows of `targets` with rows of `others`, the closest first, by their (n, 2) points.

    Two patients who are each other's nearest are a pair of the greedy matching, so all of them go at once.
    """
    from scipy.spatial import KDTree

    pairs = [np.empty((2, 0), int)]
    while len(targets) and len(others):
        tree = KDTree(points[others], balanced_tree=False)
        _, nearest = tree.query(points[targets], distance_upper_bound=caliper)
        targets, nearest = targets[nearest < len(others)], nearest[nearest < len(others)]
        if not len(targets):
            break
        wanted = np.unique(nearest)
        _, back = KDTree(points[targets], balanced_tree=False).query(points[others[wanted]])
        mutual = nearest[back] == wanted
        pairs.append(np.stack([targets[back[mutual]], others[wanted[mutual]]]))
        targets, others = np.delete(targets, back[mutual]), np.delete(others, wanted[mutual])
    first, second = np.hstack(pairs)
    return first, second
