"""The speed table: the peers, and the package on plain numpy and with numba, in one run."""

import contextlib
import io
import itertools
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import fuzzylite
import numpy as np
import yaml

from benchmarks import deep, timing
from benchmarks.processes import in_new_process
from dfql_ros.tables import markdown

#: What is timed, against which peer, and the ratios to reach on plain numpy and with numba.
ROWS = {
    "predict": ("`predict`, 81 rules", "pyfuzzylite", 200, 1000),
    "act_and_learn": ("Act and learn, one step, `paper`", "SAC", 100, 500),
    "simulate": ("Simulator step, 8 sensors", "ir-sim", 8, 50),
}


def table() -> str:
    peers = {"predict": _pyfuzzylite(), "act_and_learn": _sac_step(), "simulate": _ir_sim()}
    plain, fast = (in_new_process(timing.measure, fast=fast) for fast in (False, True))
    rows = []
    for name, (title, peer, *targets) in ROWS.items():
        cells = [
            f"{_duration(times[name])}: **{peers[name] / times[name]:.0f}x** ({target}x)"
            for times, target in zip((plain, fast), targets, strict=True)
        ]
        rows.append([title, f"{peer}, {_duration(peers[name])}", *cells])
    return markdown(["What", "Against", "Plain numpy (target)", "With `fast` (target)"], rows)


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def _pyfuzzylite() -> float:
    rule_base = timing.grid_rule_base()
    inputs = [fuzzylite.InputVariable(variable.name) for variable in rule_base.spaces.inputs]
    for index, (variable, _, (centre, width), _) in enumerate(rule_base.sets):
        inputs[variable].terms.append(fuzzylite.Gaussian(f"s{index}", centre, width / math.sqrt(2)))
    turns = [fuzzylite.Constant(f"t{i}", turn) for i, (turn,) in enumerate(rule_base.consequents)]
    output = fuzzylite.OutputVariable("turn", defuzzifier=fuzzylite.WeightedAverage(), terms=turns)
    conditions = [
        " and ".join(f"{inputs[rule_base.sets[index].input].name} is s{index}" for index in rule)
        for rule in rule_base.rules
    ]
    block = fuzzylite.RuleBlock(
        conjunction=fuzzylite.AlgebraicProduct(),
        activation=fuzzylite.General(),
        rules=[
            fuzzylite.Rule.create(f"if {condition} then turn is t{index}")
            for index, condition in enumerate(conditions)
        ],
    )
    engine = fuzzylite.Engine("", "", inputs, [output], [block])

    def predict(values: Sequence[float]) -> float:
        for variable, value in zip(inputs, values, strict=True):
            variable.value = value
        engine.process()
        return float(np.squeeze(output.value))

    for values in timing.INPUTS[:10]:  # both sides must be doing the same work
        np.testing.assert_allclose(predict(values), rule_base.predict(values)[0], atol=1e-9)
    cycle = itertools.cycle(timing.INPUTS)
    return timing.seconds_each(lambda: predict(next(cycle)))


def _sac_step() -> float:
    model = deep.make_model("SAC", "l_room", 0, deep.SETTINGS["SAC", "l_room"]).learn(150)
    observation = timing.INPUTS[0].astype(np.float32)
    return timing.seconds_each(
        lambda: (model.predict(observation), model.train(1, model.batch_size))
    )


def _ir_sim() -> float:
    with contextlib.redirect_stdout(io.StringIO()):  # it reports on its search for a screen
        import irsim

    body, walls = timing.PROFILE.body, np.array(timing.ARENA.document["walls"], float).tolist()
    sensors = {"number": 8, "range_max": body.radius + body.reach, "angle_range": 7 * math.pi / 4}
    world = {
        "world": {"width": 0.6, "height": 0.5, "step_time": timing.PROFILE.period()},
        "robot": {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": body.radius},
            "state": list(timing.START),
            "sensors": [{"name": "lidar2d", "noise": True, "std": 0.001, **sensors}],
        },
        "obstacle": {
            "shape": {"name": "linestring", "vertices": [*walls, walls[0]]},
            "state": [0, 0, 0],
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.yaml")
        path.write_text(yaml.safe_dump(world))
        env = irsim.make(str(path), headless=True, log_level="ERROR")
    command = np.array(timing.CIRCLING)[:, None]
    seconds = timing.seconds_each(lambda: (env.step(command), env.get_lidar_scan()))
    if env.robot.collision:
        raise SystemExit("ir-sim's robot hit a wall, and a stopped robot is no fair measure")
    return seconds
