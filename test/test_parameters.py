from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.documents import read_yaml
from dfql_ros.errors import InputError
from dfql_ros.parameters import build, read_parameter_file, setting, values_of


@dataclass
class Example:
    rate: float = setting(0.5, "A rate.", 0, 1)
    count: int = setting(3, "A count.", 1)
    on: bool = setting(True, "A switch.")
    mode: str = setting("calm", "A mode.", choices=("calm", "wild"))


@pytest.mark.parametrize("ten", [10, 10.0, "10", "10.0", "1e1", "010", "+10"])
def test_a_number_means_the_same_however_it_is_written(ten):
    count = build(Example, {"count": ten}).count
    assert (count, type(count)) == (10, int)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rate": 2}, "rate: 2 is not allowed; expected a number from 0 to 1"),
        ({"rate": "nan"}, "rate: expected a finite number, got 'nan'"),
        ({"rate": True}, "rate: expected a finite number"),
        ({"count": 1.5}, "count: 1.5 is not allowed; expected a whole number from 1 up"),
        ({"on": "maybe"}, "on: unknown value 'maybe'; allowed: true"),
        ({"mode": "clam"}, "mode: unknown value 'clam' .did you mean 'calm'.*allowed: calm, wild"),
    ],
)
def test_a_bad_value_is_refused_with_what_is_allowed(values, message):
    with pytest.raises(InputError, match=message):
        build(Example, values)


@given(st.builds(Example, st.floats(0, 1), st.integers(1, 10**9), st.booleans()))
def test_settings_survive_being_written_as_text(example):
    text = {name: str(value) for name, value in values_of(example, "x.").items()}
    assert build(Example, text, "x.") == example


def test_a_parameter_file_gives_each_namespace_its_own_values(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text(
        "/**: {ros__parameters: {seed: 1}}\n"
        "/**/learner: {ros__parameters: {task: {reward: sound}, exploration: 1e-3}}\n"
        "left: {learner: {ros__parameters: {exploration: 0.5}}}\n"
        "bridge: {ros__parameters: {speed: 0}}\n"
    )
    shared, nodes = {"seed": "1", "task.reward": "sound"}, ("bridge", "learner")
    assert read_parameter_file(path, nodes) == shared | {"exploration": "1e-3", "speed": "0"}
    assert read_parameter_file(path, nodes, "/left") == shared | {"exploration": "0.5"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_parameter_given_both_dotted_and_nested_is_a_duplicate(tmp_path, order):
    path, both = tmp_path / "params.yaml", ["sim.delay: 0.1", "sim: {delay: 0.2}"][::order]
    path.write_text(f"/**: {{ros__parameters: {{{', '.join(both)}}}}}")
    with pytest.raises(InputError, match=r"duplicate key 'sim\.delay'"):
        read_parameter_file(path, ["bridge"])


@given(st.text("ab:-[]{},&*!|>?%#'\"\t\n 1\x00", max_size=40))
def test_any_text_is_a_mapping_or_a_clear_error(tmp_path, text):
    path = tmp_path / "any.yaml"
    path.write_text(text)
    try:
        assert isinstance(read_yaml(path), dict)
    except InputError as error:
        assert str(error).startswith(str(path))
