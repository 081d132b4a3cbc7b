"""What holds between the counts of any study, whatever is shown of them.

A group is (outcome, analysis, arm). A trait is such as ("has", "sex", "F"), ("code", "C1", 2) or
("event by", 180, "has", "sex", "F"). Every rest that these relations name is a secret if it is small.
"""

import math
from collections import defaultdict
from itertools import pairwise

from tests.disclosure.attack.puzzle import LARGEST

ALL = ("all",)


def relate(puzzle, groups, widest, levels, up_to_two):
    """`levels` are the indicator columns of one variable, and `up_to_two` are numbers that may also be 0."""
    not_all_zero = defaultdict(list)
    for group, traits in groups.items():

        def rest(whole, *parts, group=group):
            return puzzle.rest((*group, whole, "less", parts), *((*group, each) for each in (whole, *parts)))

        for narrow, wide in _nested(traits):
            gap = rest(wide, narrow)
            if wide[0] == "code" and group[1] == "crude":  # equal levels of a code would have been merged
                not_all_zero[group[0], wide].append(gap)
        for (whole, name), parts in _partitions(traits).items():
            if not group[1].endswith("by subgroup"):
                puzzle.between(rest(whole, *parts), 0, LARGEST if name in up_to_two or len(parts) < 2 else 0)
        if (indicators := [("has", name, None) for name in levels])[0] in traits:
            gap = rest(ALL, *indicators)
            if group[:2] == (widest, "crude"):  # or the model would call the last indicator collinear
                not_all_zero["no level"].append(gap)
        _dropped(puzzle, groups, group, widest)
    for gaps in not_all_zero.values():
        puzzle.total(gaps, (), 1, LARGEST)


def _split(trait):
    """Of a trait that is an event: the day by which it came, and the subgroup if there is one."""
    return (trait[1], trait[2:]) if trait[0] == "event by" else (math.inf, trait[1:])


def _nested(traits):
    """Pairs of traits, of which the first implies the second."""
    chains = defaultdict(list)
    for trait in list(traits)[1:]:
        yield trait, ALL
        if trait[0] == "code":
            chains[trait[:2]].append((-trait[2], trait))
        elif trait[0].startswith("event"):
            day, subgroup = _split(trait)
            chains[subgroup].append((day, trait))
            yield from [(trait, subgroup)] if subgroup else []
    for chain in chains.values():
        yield from pairwise(trait for _, trait in sorted(chain))


def _partitions(traits):
    """The levels of each variable, among all patients and among those with an event."""
    found = defaultdict(list)
    for trait in traits:
        if trait[0] == "has" and trait[2] is not None:
            found[ALL, trait[1]].append(trait)
        elif trait[0].startswith("event") and (subgroup := _split(trait)[1]):
            found[trait[: -len(subgroup)], subgroup[1]].append(trait)
    return {key: parts for key, parts in found.items() if key[0] in traits}


def _dropped(puzzle, groups, inner, widest):
    """Those whom an analysis or an outcome drops, with each trait and without it."""
    outcome, analysis, arm = inner
    if inner == (outer := (widest if analysis == "crude" else outcome, "crude", arm)):
        return
    dropped = puzzle.rest((*inner, "dropped"), (*outer, ALL), (*inner, ALL))
    for trait in list(groups[inner])[1:]:
        if trait in groups[outer] and (analysis != "crude" or not trait[0].startswith("event")):
            having = puzzle.rest((*inner, "dropped with", trait), (*outer, trait), (*inner, trait))
            puzzle.rest((*inner, "dropped without", trait), dropped, having)
