import dataclasses
import shutil
import subprocess

import numpy as np
import pytest
from rule_samples import FORMS, errors, random_states

from dfql_ros.errors import InputError
from dfql_ros.inspection.export_c import export_c
from dfql_ros.inspection.export_fll import export_fll
from dfql_ros.training.run import train

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
PROGRAM = """
#include <stdio.h>
#include "controller.h"
int main(void) {
    double inputs[DFQL_INPUTS], action[DFQL_OUTPUTS];
    while (fread(inputs, sizeof inputs, 1, stdin)) {
        dfql_predict(inputs, action);
        fwrite(action, sizeof action, 1, stdout);
    }
    return 0;
}
"""
NARROW = dataclasses.replace(
    FORMS["mean"],
    sets=tuple(s._replace(numbers=(s.centre, 0.001)) for s in FORMS["mean"].sets),
    rules=tuple(rule or (0,) for rule in FORMS["mean"].rules),
)


def run_c(rule_base, states, folder):
    (folder / "controller.h").write_text(export_c(rule_base), encoding="utf-8")
    (folder / "main.c").write_text(PROGRAM)
    subprocess.run([*GCC, "main.c", "-lm", "-o", "main"], cwd=folder, check=True)
    output = subprocess.check_output(folder / "main", input=states.tobytes())
    return np.frombuffer(output).reshape(len(states), -1)


def run_fll(rule_base, states):
    fuzzylite = pytest.importorskip("fuzzylite")
    engine = fuzzylite.FllImporter().from_string(export_fll(rule_base))
    for variable, values in zip(engine.input_variables, states.T, strict=True):
        variable.value = values
    engine.process()
    outputs = engine.output_variables[-len(rule_base.spaces.outputs) :]
    return np.column_stack([np.broadcast_to(output.value, len(states)) for output in outputs])


@needs_gcc
@pytest.mark.parametrize("rule_base", [*FORMS.values(), NARROW], ids=[*FORMS, "narrow"])
def test_compiled_c_agrees_with_predict(rule_base, tmp_path):
    states = random_states(rule_base.spaces, 300)
    assert errors(rule_base, states, run_c(rule_base, states, tmp_path)).max() < 1e-9


@pytest.mark.parametrize("form", FORMS)
def test_fuzzylite_agrees_with_predict(form):
    states = random_states(FORMS[form].spaces, 300)
    assert errors(FORMS[form], states, run_fll(FORMS[form], states)).max() < 1e-9


@needs_gcc
@pytest.mark.parametrize(
    "values",
    [{"preset": "paper"}, {"behaviour": "mountain_car", "learner": "rl_hnfp"}],
    ids=["gaussians", "politree"],
)
def test_both_exports_of_learned_rules_agree_on_ten_thousand_inputs(values, tmp_path):
    rule_base = train(values, 1200).agent.learner.rule_base()
    states = random_states(rule_base.spaces, 10_000)
    from_c = run_c(rule_base, states, tmp_path)
    assert errors(rule_base, states, from_c).max() < 1e-9
    assert run_fll(rule_base, states) == pytest.approx(from_c, abs=1e-9)


def test_fuzzylite_breaks_a_tie_as_predict_does():
    tied = dataclasses.replace(FORMS["discrete"], consequents=np.tile([0.0, 1, 1], (12, 1)))
    assert (run_fll(tied, random_states(tied.spaces, 10)) == 1).all()


def test_rules_that_would_underflow_in_fuzzylite_are_refused():
    with pytest.raises(InputError, match="underflow"):
        export_fll(NARROW)


@needs_gcc
def test_two_unused_headers_compile_side_by_side(tmp_path):
    for name, form in (("one", "voting"), ("two", "hostile names")):
        (tmp_path / f"{name}.h").write_text(export_c(FORMS[form], name), encoding="utf-8")
    (tmp_path / "unused.c").write_text('#include "one.h"\n#include "two.h"\n#include "one.h"\n')
    assert subprocess.run([*GCC, "-O2", "-c", "unused.c"], cwd=tmp_path).returncode == 0


def test_no_command_writes_over_a_rule_file(dfql, tmp_path):
    path = tmp_path / "rules.json"
    dfql("train", "wall_following", "--learner=fixed", "--steps=1", "--out", path)
    before = path.read_bytes()
    for command in (["export", "--format=c"], ["report"], ["prune"]):
        assert "never overwritten" in dfql.error(*command, path, "--out", path)
    assert path.read_bytes() == before
    dfql("export", path, "--format=fll", "--out", tmp_path / "rules.fll")
    assert (tmp_path / "rules.fll").read_text().count("rule: if left is") == 16
