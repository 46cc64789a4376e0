"""What differs between two rule bases, in words. Rules and sets are matched by their content."""

from collections.abc import Hashable, Iterator

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import exact, key

#: With more pairs than this left over, rules that are only alike are not looked for.
MOST_PAIRS = 250_000


def changes(before: RuleBase, after: RuleBase) -> list[str]:
    """Return the lines that tell what changed, or none if the words of both are the same."""
    old, new = Wording(before), Wording(after)
    sets = _match_sets(before, after)
    # A set that was kept is known on both sides by its old self.
    known = {later: earlier for earlier, later in sets.items()}
    asked = [[before.sets[index] for index in rule] for rule in before.rules]
    asks: list[list[Hashable]] = [
        [known.get(after.sets[index], index) for index in rule] for rule in after.rules
    ]
    pairs = _match_rules(old, new, [frozenset(a) for a in asked], [frozenset(a) for a in asks])

    rules = list(_order(old, new, pairs))
    for rule in range(len(after)):
        if rule not in pairs:
            rules.append(f"added: {new.rule(rule)}")
            continue
        was = pairs[rule]
        lost = zip(before.rules[was], asked[was], strict=True)
        won = zip(after.rules[rule], asks[rule], strict=True)
        notes = [f"no longer asks: {old.clauses[i]}" for i, s in lost if s not in asks[rule]]
        notes += [f"now also asks: {new.clauses[i]}" for i, s in won if s not in asked[was]]
        if (earlier := old.own_action(was)) != new.own_action(rule):
            notes.append(f"its action was: {earlier}")
        elif _revoted(before, after, was, rule):
            notes.append("its votes for the other actions changed")
        if notes:
            rules += [f"changed: {new.rule(rule)}", *(f"  {note}" for note in notes)]
    kept = set(pairs.values())
    rules += (f"dropped: {old.rule(rule)}" for rule in range(len(before)) if rule not in kept)

    lines = []
    for title, part in (("Sets", list(_set_changes(old, new, sets))), ("Rules", rules)):
        if part:
            lines += [title, *(f"  {line}" for line in part)]
    return lines


def acts_alike(one: RuleBase, other: RuleBase) -> bool:
    """Whether two rule bases differ by no more than rounding to three digits explains."""
    low, high = one.spaces.input_range
    states = np.random.default_rng(0).uniform(low, high, (500, len(low)))
    gaps = abs(one.actions_in(states) - other.actions_in(states))
    return len(one) == len(other) and bool(
        (gaps < 0.01 * np.ptp(one.spaces.output_range, axis=0)).mean() > 0.95
    )


def _match_sets(before: RuleBase, after: RuleBase) -> dict[FuzzySet, FuzzySet]:
    """Pair sets by name or by being equal, and then unnamed ones that are alike, nearest first."""

    def identity(fuzzy_set: FuzzySet) -> Hashable:
        return (fuzzy_set.input, key(fuzzy_set.name)) if fuzzy_set.name else fuzzy_set

    free = {identity(fuzzy_set): fuzzy_set for fuzzy_set in after.sets}
    pairs = {s: free.pop(identity(s)) for s in dict.fromkeys(before.sets) if identity(s) in free}
    old = [s for s in dict.fromkeys(before.sets) if s not in pairs and not s.name]
    new = [s for s in free.values() if not s.name]
    if len(old) * len(new) <= MOST_PAIRS:
        alike = [(abs(a.centre - b.centre), a, b) for a in old for b in new if _kind(a) == _kind(b)]
        for _, earlier, later in sorted(alike):
            if earlier not in pairs and later in free:
                pairs[earlier] = free.pop(later)
    return pairs


def _kind(fuzzy_set: FuzzySet) -> Hashable:
    return fuzzy_set.input, fuzzy_set.shape, *np.isinf(fuzzy_set.numbers).tolist()


def _match_rules(
    old: Wording, new: Wording, asked: list[frozenset[Hashable]], asks: list[frozenset[Hashable]]
) -> dict[int, int]:
    """Return each new rule's old self: the one that asks the same, or else the most alike."""
    pairs: dict[int, int] = {}
    left, waiting = list(range(len(asked))), list(range(len(asks)))
    for by_action in (True, False):
        same: dict[Hashable, list[int]] = {}
        for was in left[::-1]:
            same.setdefault((asked[was], by_action and old.own_action(was)), []).append(was)
        for rule in waiting:
            if found := same.get((asks[rule], by_action and new.own_action(rule))):
                pairs[rule] = found.pop()
        left = sorted(was for found in same.values() for was in found)
        waiting = [rule for rule in waiting if rule not in pairs]
    if not 0 < len(left) * len(waiting) <= MOST_PAIRS:
        return pairs
    earlier, later = (one.rule_base.rule_actions() for one in (old, new))
    scale = np.ptp(new.spaces.output_range, axis=0)
    alike = sorted(
        (-overlap, abs((later[rule] - earlier[was]) / scale).sum(), abs(rule - was), rule, was)
        for was in left
        for rule in waiting
        if (overlap := len(asked[was] & asks[rule]) / len(asked[was] | asks[rule]))
    )
    for *_, rule, was in alike:
        if rule not in pairs and was in left:
            pairs[rule] = was
            left.remove(was)
    return pairs


def _revoted(before: RuleBase, after: RuleBase, was: int, rule: int) -> bool:
    both = before.voting and after.voting
    return both and not np.array_equal(before.consequents[was], after.consequents[rule])


def _order(old: Wording, new: Wording, pairs: dict[int, int]) -> Iterator[str]:
    before, after = old.rule_base, new.rule_base
    if before.ordered != after.ordered:
        yield f"they are {'now' if after.ordered else 'no longer'} a list, in which order counts"
    if before.voting != after.voting:
        yield f"they {'now' if after.voting else 'no longer'} vote"
    kept = [pairs[rule] for rule in sorted(pairs)]
    if before.ordered and after.ordered and kept != sorted(kept):
        yield f"their order changed; the old ones now go {', '.join(str(n + 1) for n in kept)}"


def _set_changes(old: Wording, new: Wording, pairs: dict[FuzzySet, FuzzySet]) -> Iterator[str]:
    def told(wording: Wording, fuzzy_set: FuzzySet) -> str:
        # The later rules know the robot, whose distances serve for both.
        distances = new.distances(fuzzy_set)
        return wording.definition(fuzzy_set) + f" ({distances})" * bool(distances)

    known = {later: earlier for earlier, later in pairs.items()}
    for position, name in enumerate(new.inputs):
        ranges = (one.spaces.input_range[:, position].tolist() for one in (old, new))
        was, now = (" to ".join(map(exact, ends)) for ends in ranges)
        if was != now:
            yield f"{name} is now clipped from {now}, and was from {was}"
        for fuzzy_set, word in new.names[position].items():
            if (earlier := known.get(fuzzy_set)) is None:
                yield f"added: {name} is {word}: {told(new, fuzzy_set)}"
            elif earlier[1:3] != fuzzy_set[1:3]:
                yield f"moved: {name} is {word}"
                yield f"  was: {told(old, earlier)}"
                yield f"  now: {told(new, fuzzy_set)}"
        for fuzzy_set, word in old.names[position].items():
            if fuzzy_set not in pairs:
                yield f"dropped: {name} is {word}"
