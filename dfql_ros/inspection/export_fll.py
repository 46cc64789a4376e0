"""A controller in FLL, the language of the FuzzyLite libraries."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_names import Wording, distinct
from dfql_ros.inspection.explanation import log_membership

#: FLL's keywords, hedges and functions.
_RESERVED = re.compile(
    "if|is|then|and|or|with|any|extremely|not|seldom|somewhat|very|x|pi|inf|infinity|nan|[gl][te]"
    "|n?eq|min|max|a?(sin|cos|tan)h?|atan2|ceil|floor|round|exp|f?abs|log(10|1p)?|sqrt|pow|fmod",
    re.IGNORECASE,
)
#: FuzzyLite multiplies memberships as they are, and a double ends at about exp(-708).
_FAINTEST = -600.0


def export_fll(rule_base: RuleBase, name: str = "dfql") -> str:
    """Return a Takagi-Sugeno engine. A voting one has each action's vote as an output too."""
    _check_strengths(rule_base)
    wording, spaces = Wording(rule_base), rule_base.spaces
    ballots = range(len(spaces.actions) if rule_base.voting else 0)
    votes, leads = ([f"{kind}_{i}" for i in ballots] for kind in ("vote", "lead"))
    names = distinct([*votes, *leads, *map(_identifier, [*wording.inputs, *wording.outputs])])
    inputs, outputs = names[2 * len(votes) : -len(spaces.outputs)], names[-len(spaces.outputs) :]

    lines, clauses = [f"Engine: {_identifier(name)}"], {}
    for position, variable in enumerate(spaces.inputs):
        lines += _variable("Input", inputs[position], variable.low, variable.high)
        own = wording.names[position]
        for fuzzy_set, term in zip(own, distinct(map(_identifier, own.values())), strict=True):
            lines.append(f"  term: {term} {_shape(fuzzy_set)}")
            clauses[fuzzy_set] = f"{inputs[position]} is {term}"
        if not own:  # FuzzyLite ignores a variable that has no terms
            lines.append("  term: anything Constant 1")
    always = f"{inputs[0]} is any"

    columns = votes or outputs
    ranges = [(-math.inf, math.inf)] * len(votes) or spaces.output_range.T.tolist()
    for column, ends, values in zip(columns, ranges, rule_base.consequents.T, strict=True):
        lines += _variable("Output", column, *ends)
        lines += (f"  term: rule_{r} Constant {v!r}" for r, v in enumerate(values.tolist(), 1))
    rules = [
        f"if {' and '.join(clauses[rule_base.sets[i]] for i in rule) or always} then "
        + " and ".join(f"{column} is rule_{number}" for column in columns)
        for number, rule in enumerate(rule_base.rules, 1)
    ]
    for output, low, high, formula in _election(rule_base, votes, leads, outputs) if votes else ():
        lines += [*_variable("Output", output, low, high), f"  term: value Function {formula}"]
        rules.append(f"if {always} then {output} is value")

    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: AlgebraicProduct"]
    lines += ["  disjunction: none", "  implication: none", "  activation: General"]
    return "\n".join([*lines, *(f"  rule: {rule}" for rule in rules), ""])


def _identifier(name: str) -> str:
    word = re.sub(r"\W+", "_", name.replace(" -", " minus_"), flags=re.ASCII).strip("_")
    word = word if word[:1].isalpha() else f"v{word}"
    return f"{word}_" if _RESERVED.fullmatch(word) else word


def _variable(kind: str, name: str, low: float, high: float) -> list[str]:
    lines = [f"{kind}Variable: {name}", "  enabled: true", f"  range: {low} {high}"]
    lines.append("  lock-range: true")
    if kind == "Output":
        lines += ["  aggregation: none", "  defuzzifier: WeightedAverage TakagiSugeno"]
        lines += ["  default: nan", "  lock-previous: false"]
    return lines


def _shape(fuzzy_set: FuzzySet) -> str:
    _, shape, (centre, width), _ = fuzzy_set
    if shape == "gaussian":
        return f"Gaussian {centre} {width / math.sqrt(2)}"
    return f"Sigmoid {centre} {(1 if shape == 'rising' else -1) / width}"


def _election(
    rule_base: RuleBase, votes: list[str], leads: list[str], outputs: list[str]
) -> Iterator[tuple[str, float, float, str]]:
    """Yield the outputs that find the first highest vote, for which FLL has no defuzzifier.

    `lead_N` is the highest of the votes up to N. FuzzyLite works outputs out in their order.
    """
    yield leads[0], -math.inf, math.inf, votes[0]
    wins = [f"(1 - gt({leads[-1]}, {leads[0]}))"]
    for vote, lead, before in zip(votes[1:], leads[1:], leads, strict=False):
        higher = f"gt({vote}, {before})"
        yield lead, -math.inf, math.inf, f"{higher} * {vote} + (1 - {higher}) * {before}"
        wins.append(f"{higher} * (1 - gt({leads[-1]}, {lead}))")
    spaces = rule_base.spaces
    for name, variable, values in zip(outputs, spaces.outputs, spaces.actions.T, strict=True):
        # A formula can hold neither an exponent nor a leading minus.
        amounts = (
            f"(0 {'-' if value < 0 else '+'} {np.format_float_positional(abs(value), trim='-')})"
            for value in values
        )
        terms = [f"{amount} * {win}" for amount, win in zip(amounts, wins, strict=True)]
        yield name, variable.low, variable.high, _sum(terms)


def _sum(terms: Sequence[str]) -> str:
    """Add in halves, as FuzzyLite recurses to a formula's depth."""
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})" if half else terms[0]


def _check_strengths(rule_base: RuleBase) -> None:
    """Refuse rules that leave gaps so wide that FuzzyLite would find none of them firing."""
    low, high = rule_base.spaces.input_range
    shares = np.random.default_rng(0).uniform(-0.5, 1.5, (500, len(low))).clip(0, 1)
    for state in low + shares * (high - low):
        strongest = rule_base.rules[int(rule_base.infer_plainly(state)[1].argmax())]
        sets = (rule_base.sets[index] for index in strongest)
        if sum(log_membership(one, state[one.input]) for one in sets) < _FAINTEST:
            raise InputError(
                "the sets are so narrow that at some inputs every rule's strength would underflow "
                "in FuzzyLite; export to C, or export the result of `dfql prune`"
            )
