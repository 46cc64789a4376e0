"""A controller in FLL, the language of the FuzzyLite libraries."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet, log_curve
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import distinct
from dfql_ros.spaces import Floats

#: FLL's keywords, hedges and functions.
_RESERVED = re.compile(
    "if|is|then|and|or|with|any|extremely|not|seldom|somewhat|very|x|pi|inf|infinity|nan|[gl][te]"
    "|n?eq|min|max|a?(sin|cos|tan)h?|atan2|ceil|floor|round|exp|f?abs|log(10|1p)?|sqrt|pow|fmod",
    re.IGNORECASE,
)
#: In C++, FuzzyLite takes numbers within a millionth for equal, and so skips a weaker rule. Rules
#: are therefore weighted, and votes compared, by 10 to this power.
_MAGNIFY = 250
#: So a rule counts down to about exp(-589), and the strongest must be well above that.
_FAINTEST = -560.0
#: For the same reason, a trapezoid with a shorter side than this is written as a formula.
_SHORTEST_SIDE = 0.001


def export_fll(rule_base: RuleBase, name: str = "dfql") -> str:
    """Return a Takagi-Sugeno engine. Where actions are chosen among, their votes are outputs."""
    _check_strengths(rule_base)
    wording, spaces = Wording(rule_base), rule_base.spaces
    ballots = range(len(spaces.actions) if rule_base.voting or spaces.discrete else 0)
    votes, leads = ([f"{kind}_{i}" for i in ballots] for kind in ("vote", "lead"))
    names = distinct([*votes, *leads, *map(_identifier, [*wording.inputs, *wording.outputs])])
    inputs, outputs = names[2 * len(votes) : -len(spaces.outputs)], names[-len(spaces.outputs) :]

    lines, terms = [f"Engine: {_identifier(name)}"], {}
    for position, variable in enumerate(spaces.inputs):
        lines += _variable("Input", inputs[position], variable.low, variable.high)
        own = wording.names[position]
        for fuzzy_set, term in zip(own, distinct(map(_identifier, own.values())), strict=True):
            lines.append(f"  term: {term} {_shape(fuzzy_set)}")
            terms[fuzzy_set] = term
        if not own:  # FuzzyLite ignores a variable that has no terms
            lines.append("  term: anything Constant 1")
    always = f"{inputs[0]} is any"

    lines += _votes(rule_base, votes) if votes else _actions(rule_base, inputs, outputs)
    premises = _premises(rule_base, [(inputs[s.input], terms[s]) for s in rule_base.sets], always)
    rules = [
        f"if {premise} then "
        + " and ".join(f"{column} is rule_{number}" for column in votes or outputs)
        + f" with 1e+{_MAGNIFY}"
        for number, premise in enumerate(premises, 1)
    ]
    for output, low, high, formula in _election(rule_base, votes, leads, outputs) if votes else ():
        lines += [*_variable("Output", output, low, high), f"  term: value Function {formula}"]
        rules.append(f"if {always} then {output} is value")

    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: AlgebraicProduct"]
    lines += ["  disjunction: AlgebraicSum", "  implication: none", "  activation: General"]
    lines.append("  # The weights cancel. They keep FuzzyLite from skipping a weak rule.")
    return "\n".join([*lines, *(f"  rule: {rule}" for rule in rules), ""])


def _identifier(name: str) -> str:
    word = re.sub(r"\W+", "_", name.replace(" -", " minus_"), flags=re.ASCII).strip("_")
    word = word if word[:1].isalpha() else f"v{word}"
    return f"{word}_" if _RESERVED.fullmatch(word) else word


def _variable(kind: str, name: str, low: float, high: float, idle: float = math.nan) -> list[str]:
    lines = [f"{kind}Variable: {name}", "  enabled: true", f"  range: {low} {high}"]
    lines.append("  lock-range: true")
    if kind == "Output":
        lines += ["  aggregation: none", "  defuzzifier: WeightedAverage TakagiSugeno"]
        lines += [f"  default: {idle}", "  lock-previous: false"]
    return lines


def _shape(fuzzy_set: FuzzySet) -> str:
    if fuzzy_set.curved:
        centre, width = map(float, fuzzy_set.numbers)
        if fuzzy_set.shape == "gaussian":
            return f"Gaussian {centre} {width / math.sqrt(2)}"
        return f"Sigmoid {centre} {(1 if fuzzy_set.shape == 'rising' else -1) / width}"
    a, b, c, d = fuzzy_set.corners
    sides = [(top, foot) for top, foot in ((b, a), (c, d)) if math.isfinite(top)]
    if not any(0 < abs(top - foot) < _SHORTEST_SIDE for top, foot in sides):
        return f"{fuzzy_set.shape.title()} {' '.join(str(float(n)) for n in fuzzy_set.numbers)}"
    factors = []
    for top, foot, sign in ((b, a, -1), (c, d, 1)):
        beyond = f"(x - {_amount(top)}) * {_amount(sign)}"
        if math.isfinite(top) and top == foot:
            factors.append(f"(1 - {_is_positive(beyond)})")
        elif math.isfinite(top):
            lack = f"{beyond} / {_amount(abs(foot - top))}"
            factors.append(f"{_is_positive(f'1 - {lack}')} * (1 - {_is_positive(lack)} * {lack})")
    return f"Function {' * '.join(factors)}"


def _premises(
    rule_base: RuleBase, clauses: Sequence[tuple[str, str]], always: str
) -> Iterator[str]:
    """In a list, a rule also asks that none above holds, which the algebraic sum makes exact."""
    unless: list[str] = []
    for rule in rule_base.rules:
        asked = [clauses[index] for index in rule]
        parts = [f"{variable} is {term}" for variable, term in asked]
        if unless:
            parts.append(_joined(unless, "and"))
        yield " and ".join(parts) or always
        if rule_base.ordered:
            if not rule:
                return
            unless.append(_joined([f"{name} is not {term}" for name, term in asked], "or"))


def _actions(rule_base: RuleBase, inputs: list[str], outputs: list[str]) -> Iterator[str]:
    """Yield the outputs, each with a term for every rule's own action."""
    spaces, constants = rule_base.spaces, rule_base.rule_actions()
    for index, (name, variable) in enumerate(zip(outputs, spaces.outputs, strict=True)):
        low, high = variable.low, variable.high
        yield from _variable("Output", name, low, high, rule_base.idle_action.item(index))
        for rule, constant in enumerate(constants[:, index].tolist()):
            term = f"Constant {constant}"
            if rule_base.gains is not None and (gains := rule_base.gains[rule, index]).any():
                parts = (f"{_amount(g)} * {x}" for g, x in zip(gains, inputs, strict=True) if g)
                own = " + ".join([_amount(constant), *parts])
                # This clips, where pyfuzzylite's min and max take no arrays.
                ends = " - ".join(f"abs({own} - {_amount(end)})" for end in (low, high))
                term = f"Function ({ends} + {_amount(low + high)}) / 2"
            yield f"  term: rule_{rule + 1} {term}"


def _votes(rule_base: RuleBase, names: list[str]) -> Iterator[str]:
    """Yield an output for each action's vote. A rule with one action votes for that alone."""

    def votes_for(actions: Floats) -> Floats:
        same: Floats = (actions[:, None] == rule_base.spaces.actions).all(axis=2).astype(float)
        return same

    votes = rule_base.consequents if rule_base.voting else votes_for(rule_base.consequents)
    (idle,) = votes_for(rule_base.idle_action[None]).tolist()
    for name, default, column in zip(names, idle, votes.T.tolist(), strict=True):
        yield from _variable("Output", name, -math.inf, math.inf, default)
        yield from (f"  term: rule_{rule} Constant {vote}" for rule, vote in enumerate(column, 1))


def _election(
    rule_base: RuleBase, votes: list[str], leads: list[str], outputs: list[str]
) -> Iterator[tuple[str, float, float, str]]:
    """Yield the outputs that find the first highest vote, for which FLL has no defuzzifier.

    `lead_N` is the highest of the votes up to N. FuzzyLite works outputs out in their order.
    """
    yield leads[0], -math.inf, math.inf, votes[0]
    wins = [f"(1 - {_is_positive(f'{leads[-1]} - {leads[0]}')})"]
    for vote, lead, before in zip(votes[1:], leads[1:], leads, strict=False):
        higher = _is_positive(f"{vote} - {before}")
        yield lead, -math.inf, math.inf, f"{higher} * {vote} + (1 - {higher}) * {before}"
        wins.append(f"{higher} * (1 - {_is_positive(f'{leads[-1]} - {lead}')})")
    spaces = rule_base.spaces
    for name, variable, values in zip(outputs, spaces.outputs, spaces.actions.T, strict=True):
        terms = [f"{_amount(value)} * {win}" for value, win in zip(values, wins, strict=True)]
        yield name, variable.low, variable.high, _joined(terms, "+")


def _is_positive(formula: str) -> str:
    return f"gt(({formula}) * 10 ^ {_MAGNIFY}, 0)"


def _amount(value: float) -> str:
    """A formula can hold neither an exponent nor a leading minus."""
    digits = np.format_float_positional(abs(float(value)), trim="-")
    return f"(0 - {digits})" if value < 0 else digits


def _joined(parts: Sequence[str], operator: str) -> str:
    """Join in halves, as FuzzyLite recurses to an expression's depth."""
    if not (half := len(parts) // 2):
        return parts[0]
    return f"({_joined(parts[:half], operator)} {operator} {_joined(parts[half:], operator)})"


def _check_strengths(rule_base: RuleBase) -> None:
    """Refuse curves that leave gaps so wide that FuzzyLite would find none of them firing."""
    if rule_base.ordered or not any(fuzzy_set.curved for fuzzy_set in rule_base.sets):
        return
    low, high = rule_base.spaces.input_range
    places = np.random.default_rng(0).uniform(-0.5, 1.5, (100, 50, len(low))).clip(0, 1)
    for states in low + places * (high - low):
        for state, shares in zip(states, rule_base.infer_many(states)[1], strict=True):
            sets = (rule_base.sets[index] for index in rule_base.rules[shares.argmax()])
            logs = (log_curve(state[s.input], s.shape, *s.numbers) for s in sets if s.curved)
            if shares.any() and sum(logs) < _FAINTEST:
                raise InputError(
                    "the sets are so narrow that at some inputs every rule's strength would "
                    "underflow in FuzzyLite; export to C, or export the result of `dfql prune`"
                )
