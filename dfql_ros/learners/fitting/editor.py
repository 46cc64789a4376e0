"""Small edits of a few rules, and the choice of those that lose least."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.fitting.forms import Form
from dfql_ros.learners.fitting.population import Population
from dfql_ros.learners.fitting.regrets import RegretTable
from dfql_ros.learners.fitting.rules import (
    Batch,
    Rule,
    Rules,
    Term,
    conjoined,
    edges,
    is_learned,
    replaced,
    rounded,
    shifted,
    significant,
    with_edge,
    with_sets,
)

Edit = Callable[[int], Rules]

#: A further condition must add this much to what a new rule gains.
WORTH_A_CONDITION = 1.1
#: The deviation of a nudge, as a share of the number's range, lies between these.
FINEST, COARSEST = 0.004, 0.2


class Editor:
    """Proposes variants of `rules`. An edit takes a rule's index, and may change nothing."""

    def __init__(
        self, rules: Rules, form: Form, table: RegretTable, max_rules: int, max_terms: int
    ) -> None:
        self.rules, self.form, self.table, self.rng = rules, form, table, table.rng
        self.max_rules = max(max_rules, len(rules))
        self.max_terms = 0 if table.spaces.discrete else max_terms
        population = Population([rules], table.spaces, form.ordered)
        self._regrets = table.of(population(table.states))[0]
        self._shares = population.shares[:, 0]

    def ranked(self, count: int, charge: float) -> list[Rules]:
        """Return the rules and about `count` variants, those that lose least first.

        Each rule's worth of text must save the share `charge` of what is lost now.
        """
        edits: dict[Edit, float] = {
            self.add: 3,
            self.split: 1.5,
            self.refit: 2,
            self.reword: 3,
            self.shorten: 5,
            self.nudge: 5,
        }
        candidates = [self.rules, *self.variants(count, edits)]
        scale = self._regrets.mean() + 0.05 * self.table.regrets.mean()
        sizes = np.array([self.form.size(candidate) for candidate in candidates])
        losses = self._regrets_of(candidates).mean(axis=1) + charge * scale * sizes
        return [candidates[index] for index in losses.argsort(kind="stable")]

    def variants(self, count: int, edits: Mapping[Edit, float]) -> list[Rules]:
        """Return up to `count` different results of single edits, which are drawn by weight."""
        found: dict[Rules, None] = {}
        for edit in self.rng.choices(list(edits), list(edits.values()), k=3 * count):
            variant = edit(self.rng.randrange(len(self.rules)))
            if (
                variant != self.rules
                and len(variant) <= self.max_rules
                and self.form.allows(variant)
            ):
                found[variant] = None
            if len(found) == count:
                break
        return list(found)

    def add(self, index: int) -> Rules:
        """Add the rule that gains most, condition by condition."""
        table, weights = self.table, self.form.scope(self._shares, index)
        gains = self._regrets - table.regrets
        conditions: tuple[FuzzySet, ...] = ()
        gain = 0.0
        for _ in range(self.rng.randint(1, self.form.depth)):
            totals = (table.holds @ (gains * weights).T).max(axis=1)
            if totals[best := int(totals.argmax())] <= WORTH_A_CONDITION * gain:
                break
            conditions = conjoined(conditions, table.condition(best))
            gain, weights = totals[best], weights * table.holds[best]
        if not conditions:
            return self.rules
        terms = self._some_terms() if self.rng.random() < 0.3 else 0
        return self._with_room(index, self.rules, table.best_rule(conditions, weights, terms))

    def split(self, index: int) -> Rules:
        """Divide a rule's states at random, and fit both sides."""
        table, row = self.table, self.rng.randrange(len(self.table.holds))
        inside = self.form.scope(self._shares, index) * table.holds[row]
        new = table.best_rule((table.condition(row),), inside, self._some_terms())
        rest = self._refitted(index, self._shares[index] * (1 - table.holds[row]))
        return self._with_room(index, rest, new)

    def refit(self, index: int) -> Rules:
        return self._refitted(index, self._shares[index])

    def reword(self, index: int) -> Rules:
        """Give a rule in a list the best further condition, often in place of one that it has."""
        rule, table = self.rules[index], self.table
        if not self.form.may_reword(rule):
            return self.rules
        kept = self._without_one(rule.conditions) if self.rng.random() < 0.7 else rule.conditions
        own, below = self._regrets_of([(rule._replace(conditions=()),), self.rules[index + 1 :]])
        gains = (below - own) * self.form.scope(self._shares, index)
        for each in kept:
            gains *= each.membership(table.states[each.input])
        best = table.condition(int((table.holds @ gains).argmax()))
        return replaced(self.rules, index, rule._replace(conditions=conjoined(kept, best)))

    def shorten(self, index: int) -> Rules:
        """Drop a condition, a term, or the rule."""
        rule, choice = self.rules[index], self.rng.random()
        if choice < 0.3 and len(rule.conditions) > 1 and self.form.may_reword(rule):
            shorter = rule._replace(conditions=self._without_one(rule.conditions))
        elif choice > 0.6 and rule.terms:
            term = self.rng.choice(rule.terms)
            shorter = self._with_term(index, term._replace(gain=-term.gain))
        else:
            return self.form.dropped(self.rules, index, self.rng)
        return replaced(self.rules, index, shorter)

    def add_term(self, index: int) -> Rules:
        """Change an action's gain on one input at random."""
        rule, table = self.rules[index], self.table
        output, input_ = self.rng.randrange(len(rule.action)), self.rng.randrange(len(table.spans))
        gain = 20 * self._step() * table.output_spans[output] / table.spans[input_]
        longer = self._with_term(index, Term(output, input_, gain))
        count = sum(term.output == output for term in longer.terms)
        if count > self.max_terms or not self.form.may_have_terms(rule):
            return self.rules
        return replaced(self.rules, index, longer)

    def nudge(self, index: int) -> Rules:
        """Move some of one rule's numbers, or of all the rules', at random."""
        rules, everywhere = self.rules, self.rng.random() < 0.3
        for row in range(len(rules)) if everywhere else [index]:
            for place in range(len(rules[row].conditions)):
                if self.rng.random() < 0.5:
                    rules = self._with_moved(rules, rules[row].conditions[place])
            if not self.table.spaces.discrete:
                rules = replaced(rules, row, self._nudged(rules[row]))
        return rules

    def _with_room(self, index: int, rules: Rules, new: Rule) -> Rules:
        """Add a rule. A full list gives up the one that is used least."""
        grown = self.form.added(rules, index, new)
        if self.form.ordered and len(grown) > max(self.max_rules, 2):
            idlest = int(self._shares[:-1].sum(axis=1).argmin())
            return self.form.dropped(grown, idlest + (idlest >= index), self.rng)
        return grown

    def _refitted(self, index: int, weights: Batch) -> Rules:
        rule = self.rules[index]
        terms = self._some_terms() if self.form.may_have_terms(rule) else 0
        return replaced(self.rules, index, self.table.best_rule(rule.conditions, weights, terms))

    def _with_term(self, index: int, added: Term) -> Rule:
        """Add to a rule's gain, and leave its action as it is in the midst of its states."""
        rule, weights = self.rules[index], self._shares[index] + 1e-9
        gains = {term[:2]: term.gain for term in rule.terms}
        gains[added[:2]] = significant(gains.get(added[:2], 0) + added.gain)
        action = list(rule.action)
        if added.gain and (not gains[added[:2]] or self.rng.random() < 0.5):
            middle = float(self.table.states[added.input] @ weights / weights.sum())
            action[added.output] -= added.gain * middle
        return self._rule(rule, action, [Term(*place, gain) for place, gain in gains.items()])

    def _nudged(self, rule: Rule) -> Rule:
        action = [
            value + span * self._step() * self.rng.getrandbits(1)
            for value, span in zip(rule.action, self.table.output_spans, strict=True)
        ]
        terms = [
            term._replace(gain=significant(term.gain * math.exp(6 * self._step())))
            if self.rng.getrandbits(1)
            else term
            for term in rule.terms
        ]
        return self._rule(rule, action, terms)

    def _rule(self, rule: Rule, action: list[float], terms: list[Term]) -> Rule:
        """Return a rule with new numbers, rounded. An action with no term is within its range."""
        kept = tuple(sorted(term for term in terms if term.gain))
        for output, variable in enumerate(self.table.spaces.outputs):
            if action[output] != rule.action[output]:
                action[output] = rounded(action[output], self.table.output_spans[output])
            if all(term.output != output for term in kept):
                action[output] = min(max(action[output], variable.low), variable.high)
        return Rule(rule.conditions, tuple(action), kept)

    def _with_moved(self, rules: Rules, moving: FuzzySet) -> Rules:
        """Move a user's set, or one edge of a learned set, in every rule that has it."""
        span = self.table.spans[moving.input]
        shift = span * self._step()
        if not is_learned(moving):
            moved = shifted(moving, shift, math.exp(3 * self._step()), span)
            return with_sets(rules, lambda each: moved if each == moving else each)
        edge = self.rng.choice([side for side in edges(moving) if math.isfinite(side[0])])
        new_edge = tuple(rounded(corner + shift, span) for corner in edge)
        low, high = self.table.extents[moving.input]
        if not low < sum(new_edge) / 2 < high:  # it would set nothing apart
            return rules
        return with_sets(rules, lambda each: with_edge(each, moving.input, edge, new_edge))

    def _regrets_of(self, candidates: list[Rules]) -> Batch:
        population = Population(candidates, self.table.spaces, self.form.ordered)
        return self.table.of(population(np.tile(self.table.states, len(candidates))))

    def _without_one(self, conditions: tuple[FuzzySet, ...]) -> tuple[FuzzySet, ...]:
        place = self.rng.randrange(len(conditions))
        return conditions[:place] + conditions[place + 1 :]

    def _some_terms(self) -> int:
        return self.rng.randint(0, self.max_terms)

    def _step(self) -> float:
        """Return a random step, of a size that is itself random, so no size needs tuning."""
        return self.rng.gauss(0, FINEST * (COARSEST / FINEST) ** self.rng.random())
