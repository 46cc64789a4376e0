import dataclasses
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from rule_samples import FORMS, errors, random_states, rule_bases

from dfql_ros.errors import InputError
from dfql_ros.inspection.export_c import export_c
from dfql_ros.inspection.export_fll import export_fll
from dfql_ros.training.run import train

WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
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


def narrowed(width):
    return dataclasses.replace(
        FORMS["mean"],
        sets=tuple(s._replace(numbers=(s.centre, width)) for s in FORMS["mean"].sets),
        rules=tuple(rule or (0,) for rule in FORMS["mean"].rules),
    )


NARROW = narrowed(0.001)


def run_c(rule_base, states, folder):
    (folder / "controller.h").write_text(export_c(rule_base), encoding="utf-8")
    (folder / "main.c").write_text(PROGRAM)
    subprocess.run(
        [needs("gcc"), "-std=c99", *WARNINGS, "main.c", "-lm", "-o", "main"], cwd=folder, check=True
    )
    output = subprocess.check_output(folder / "main", input=states.tobytes())
    return np.frombuffer(output).reshape(len(states), -1)


def run_pyfuzzylite(rule_base, states, folder):
    fuzzylite = pytest.importorskip("fuzzylite")
    engine = fuzzylite.FllImporter().from_string(export_fll(rule_base))
    for variable, values in zip(engine.input_variables, states.T, strict=True):
        variable.value = values
    with np.errstate(all="ignore"):  # it works out every side of a trapezoid, even an open one
        engine.process()
    outputs = engine.output_variables[-len(rule_base.spaces.outputs) :]
    return np.column_stack([np.broadcast_to(output.value, len(states)) for output in outputs])


def run_fuzzylite(rule_base, states, folder):
    (folder / "rules.fll").write_text(export_fll(rule_base))
    np.savetxt(folder / "inputs.fld", states)
    options = "-i rules.fll -d inputs.fld -of fld -o actions.fld -decimals 20 -dheader false"
    subprocess.run([needs("fuzzylite"), *options.split()], cwd=folder, check=True)
    return np.loadtxt(folder / "actions.fld", ndmin=2)[:, -len(rule_base.spaces.outputs) :]


def needs(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


exports = pytest.mark.parametrize("run", [run_c, run_pyfuzzylite, run_fuzzylite])
fuzzylites = pytest.mark.parametrize("run", [run_pyfuzzylite, run_fuzzylite])


@exports
@pytest.mark.parametrize("form", FORMS)
def test_an_export_agrees_with_predict(form, run, tmp_path):
    states = random_states(FORMS[form].spaces, 300)
    assert errors(FORMS[form], states, run(FORMS[form], states, tmp_path)).max() < 1e-9


@exports
@settings(max_examples=40, deadline=None)
@given(rule_bases())
def test_an_export_of_any_rules_agrees_with_predict(tmp_path_factory, run, rule_base):
    states = random_states(rule_base.spaces, 50)
    actions = run(rule_base, states, tmp_path_factory.mktemp("export"))
    wrong = errors(rule_base, states, actions) > 1e-9
    if rule_base.spaces.discrete:  # rounding may tip a tie
        votes = rule_base.infer_many(states)[1] @ (rule_base.consequents == [0, 1, 2])
        wrong &= votes.max(axis=1) - votes[range(50), actions[:, 0].astype(int)] > 1e-12
    assert not wrong.any()


@exports
@pytest.mark.parametrize(
    "values",
    [{"preset": "paper"}, {"behaviour": "mountain_car", "learner": "rl_hnfp"}],
    ids=["gaussians", "politree"],
)
def test_an_export_of_learned_rules_agrees_on_ten_thousand_inputs(values, run, tmp_path):
    rule_base = train(values, 1200).agent.learner.rule_base()
    states = random_states(rule_base.spaces, 10_000)
    assert errors(rule_base, states, run(rule_base, states, tmp_path)).max() < 1e-9


@fuzzylites
@pytest.mark.parametrize(("votes", "action"), [([0, 1, 1], 1), ([0, 1e-9, 2e-9], 2)])
def test_fuzzylite_breaks_a_tie_or_a_near_one_as_predict_does(votes, action, run, tmp_path):
    tied = dataclasses.replace(FORMS["discrete"], consequents=np.tile(votes, (12, 1)) * 1.0)
    assert (run(tied, random_states(tied.spaces, 10), tmp_path) == action).all()


@fuzzylites
def test_fuzzylite_heeds_rules_that_are_all_faint(run, tmp_path):
    faint, states = narrowed(0.05), random_states(NARROW.spaces, 300)
    assert errors(faint, states, run(faint, states, tmp_path)).max() < 1e-9


def test_rules_that_would_underflow_are_refused_in_fll_and_right_in_c(tmp_path):
    with pytest.raises(InputError, match="underflow"):
        export_fll(NARROW)
    states = random_states(NARROW.spaces, 300)
    assert errors(NARROW, states, run_c(NARROW, states, tmp_path)).max() < 1e-9


@pytest.mark.parametrize("language", ["-xc -std=c99", "-xc++ -std=c++11"])
@pytest.mark.parametrize(
    "compiler",
    ["gcc", "avr-gcc -mmcu=atmega328p", "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb"],
    ids=["gcc", "avr", "arm"],
)
def test_headers_build_side_by_side_with_their_tables_in_flash(compiler, language, tmp_path):
    program, *target = compiler.split()
    source = '#include "rules0.h"\n'
    for number, rule_base in enumerate(FORMS.values()):
        name = f"rules{number}"
        (tmp_path / f"{name}.h").write_text(export_c(rule_base, name), encoding="utf-8")
        source += f'#include "{name}.h"\n'
        if number != 1:  # one that is not used must give no warning either
            source += f"void use{number}(double *a, double *b) {{ {name}_predict(a, b); }}\n"
    (tmp_path / "all.c").write_text(source)
    options = [*target, *language.split(), *WARNINGS, "-Os", "-c", "all.c"]
    subprocess.run([needs(program), *options], cwd=tmp_path, check=True)
    sizes = subprocess.check_output([program[:-3] + "size", "-A", "all.o"], cwd=tmp_path, text=True)
    # An AVR copies .rodata into RAM too.
    in_ram = "data|bss|rodata" if program == "avr-gcc" else "data|bss"
    assert set(re.findall(rf"^\.(?:{in_ram})\S* +(\d+)", sizes, re.MULTILINE)) == {"0"}


def test_the_header_reads_like_the_rules():
    assert """
        /* ELSE IF left is far AND front_left is very far THEN turn left 30 deg */
        {{left_is_far, front_left_is_very_far}, {-30.0}, """ in export_c(FORMS["list"])


def test_no_command_writes_over_a_rule_file(dfql, tmp_path):
    path = tmp_path / "rules.json"
    dfql("train", "wall_following", "--learner=fixed", "--steps=1", "--out", path)
    before = path.read_bytes()
    for command in (["export", "--format=c"], ["report"], ["prune"]):
        assert "never overwritten" in dfql.error(*command, path, "--out", path)
    assert path.read_bytes() == before
    dfql("export", path, "--format=fll", "--out", tmp_path / "rules.fll")
    assert (tmp_path / "rules.fll").read_text().count("rule: if left is") == 16
