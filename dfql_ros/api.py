"""The Python API: learners that are used as Stable-Baselines3's are."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from numpy.typing import ArrayLike
from tqdm import tqdm

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.parameters import check_count, flatten
from dfql_ros.signals import deferred_signals
from dfql_ros.training.config import TASK_PREFIX, RunConfig, resolve
from dfql_ros.training.loading import load_rules
from dfql_ros.training.rule_file import RuleFile, read_rule_file
from dfql_ros.training.run import Run
from dfql_ros.training.saver import Saver

M = TypeVar("M", bound="Model")
#: Gets each finished episode's record, and returns False to stop.
Callback = Callable[[dict[str, Any]], object]

MAX_STEPS = 10**12
#: The task's parameters that are keywords of their own.
_TASK_KEYWORDS = ("inputs", "actions", "episode_steps")


class Model:
    """A learner and its environment.

    `env` is a Gymnasium environment, or a task's name as for `dfql train`. `parameters` are those
    of docs/parameters.md; a name with a dot is given as a dict, such as `sim={"delay": 0.1}`.
    `inputs` and `actions` name a Gymnasium environment's, and `episode_steps` limits an episode.
    """

    learner: ClassVar[str] = "dfql"

    _run: Run | None = None
    #: What `load` read, for as long as there is no run.
    _file: RuleFile
    _instance: Any = None
    _rules: tuple[int, RuleBase] | None = None
    #: The last file that it saved, as the file system knew it then.
    _saved: tuple[Path, int, int] | None = None

    def __init__(self, env: Any, seed: int | None = 0, **parameters: Any) -> None:
        if isinstance(env, str) and env.endswith("Policy"):  # as Stable-Baselines3 would take it
            raise InputError(f"the policy is the rules: leave '{env}' out, and give the env first")
        values, self._instance = _values(env, parameters | {"seed": seed})
        self._run = Run(resolve({"learner": self.learner} | values), self._instance)

    @classmethod
    def from_config(cls: type[M], config: RunConfig, instance: Any = None) -> M:
        model = cls.__new__(cls)
        model._run, model._instance = Run(config, instance), instance
        return model

    @classmethod
    def load(cls: type[M], path: str | Path, env: Any = None, **parameters: Any) -> M:
        """Open a rule file, or rules as text. It goes on in `env`, or else in its own task."""
        values, instance = _values(env, parameters)
        saved = load_rules(path, {"learner": cls.learner} | values, instance)
        if values:
            if "behaviour" in values and saved.task.startswith("gym:"):
                saved = _moved(saved, values["behaviour"])
            return cls.from_config(resolve(values, saved), instance)
        model = cls.__new__(cls)  # predicting needs no environment, so none is made yet
        model._file = saved
        return model

    @property
    def run(self) -> Run:
        if self._run is None:
            self._run = Run(resolve({}, self._file))
        return self._run

    @property
    def rules(self) -> RuleBase:
        """The controller, as it is now. `print` gives its text."""
        if self._run is None:
            return self._file.rule_base
        if self._rules is None or self._rules[0] != self._run.log.steps:
            self._rules = self._run.log.steps, self._run.agent.learner.rule_base()
        return self._rules[1]

    def learn(
        self: M,
        steps: int | None = None,
        callback: Callback | None = None,
        progress_bar: bool = False,
        *,
        episodes: int | None = None,
        saver: Saver | None = None,
    ) -> M:
        """Learn for so many more steps or episodes, whichever comes first, and return the model.

        Ctrl-C takes effect between two steps, so that the model stays whole. A second one also
        breaks off an environment or a callback that hangs.
        """
        if steps is None and episodes is None:
            raise InputError("say how long to learn, in `steps` or `episodes`")
        if not (callback is None or callable(callback)):
            raise InputError("callback: expected a function that takes an episode's record")
        steps = None if steps is None else check_count("steps", steps, MAX_STEPS, least=0)
        episodes = None if episodes is None else check_count("episodes", episodes, MAX_STEPS)
        run, ending = self.run, False
        first_step = run.log.steps
        with deferred_signals(lambda: not (run.agent.busy or ending)) as signals, _one_thread():
            try:
                with closing(_Progress(run, steps, episodes, progress_bar)) as progress:
                    for _ in run.stepping(steps, episodes):
                        # A robot that never answers must leave no file in the next one's way.
                        if saver and run.log.steps > first_step:
                            saver.save_if_due(run.capture)
                        if not progress.note_step(callback) or signals:
                            break
            finally:
                ending = True
                run.env.pause()
                if saver and run.log.steps > first_step and not run.agent.busy:
                    saver.save(run.capture())
        return self

    def predict(
        self,
        observation: ArrayLike,
        deterministic: bool = True,
        *,
        state: Any = None,
        episode_start: Any = None,
    ) -> tuple[Any, None]:
        """Return the action for an observation, or for each row of a batch, and None.

        Rules have no memory and no chance in them, so the other arguments change nothing.
        """
        return self.rules.predict(observation), None

    def evaluate(self, env: Any = None, episodes: int = 10, **parameters: Any) -> dict[str, Any]:
        """Score the rules with learning off, and return what `dfql eval --json` prints.

        `env` may be any task with the same inputs and actions; by default it is the model's own.
        """
        if self._run and self._run.config.setup.backend != "sim":
            raise InputError("this model holds its robot: `save`, `close` and `load` it first")
        values, instance = _values(env, parameters)
        if env is None and self._run:
            values["behaviour"] = self._run.config.setup.behaviour
            instance = None if "task.arguments" in values else self._instance
        saved = self._run.controller() if self._run else self._file
        config = resolve(
            values | {"learning": False}, replace(saved, path=saved.path or "the model")
        )
        with closing(Model.from_config(config, instance)) as test:
            return test.learn(episodes=episodes).run.report()

    def save(self, path: str | Path) -> None:
        """Write a rule file. It replaces only a rule file, and keeps that as a backup."""
        with closing(Saver(path, path)) as saver:
            if saver.path.exists():
                read_rule_file(path)
                saver.needs_backup = _version_of(saver.path) != self._saved
            saver.save(self._run.capture() if self._run else self._file)
            self._saved = _version_of(saver.path)

    def close(self) -> None:
        """Let go of the robot, or of an environment that the model made."""
        if self._run:
            self._run.env.close()


class DFQL(Model):
    """Dynamic Fuzzy Q-Learning. `preset="paper"` is the published algorithm."""


class RLHNFP(Model):
    """The hierarchical neuro-fuzzy politree. `preset="paper"` is the published algorithm."""

    learner = "rl_hnfp"


class _Progress:
    """Tells the progress bar of each step, and the callback of each episode."""

    def __init__(self, run: Run, steps: int | None, episodes: int | None, shown: bool) -> None:
        self._run, self._by_steps, self._first_step = run, steps is not None, run.log.steps
        unit = "step" if self._by_steps else "episode"
        self._bar = tqdm(total=steps or episodes, unit=unit, mininterval=0.5, disable=not shown)

    def note_step(self, callback: Callback | None) -> bool:
        """Return whether to go on."""
        log, ended = self._run.log, self._run.result.ended
        self._bar.update(log.steps - self._first_step - self._bar.n if self._by_steps else ended)
        if not ended:
            return True
        episode = {"episode": len(log.finished), **log.finished[-1]}
        summary = "reward {reward:.1f}, {failures} failures, {rules} rules".format(**episode)
        self._bar.set_postfix_str(summary, refresh=False)
        verdict = callback(episode) if callback else None
        return verdict is None or bool(verdict)

    def close(self) -> None:
        self._bar.close()


def _version_of(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path, status.st_ino, status.st_mtime_ns


def _one_thread() -> AbstractContextManager[Any]:
    """The matrices are so small that more threads only slow them down."""
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # it has no rosdep key, so it comes with the `gym` extra
        return nullcontext()
    limits: AbstractContextManager[Any] = threadpool_limits(1, "blas")
    return limits


def _values(env: Any, parameters: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return the arguments as parameters by their full names, and `env` if it is an object."""
    given = {name: value for name, value in parameters.items() if value is not None}
    values = flatten({TASK_PREFIX * (name in _TASK_KEYWORDS) + name: given[name] for name in given})
    if env is None or isinstance(env, str):
        return values | ({} if env is None else {"behaviour": env}), None
    if "task.arguments" in values:
        raise InputError("task.arguments: the environment is made already; name it instead")
    from dfql_ros.training.gym_task import describe_instance  # Gymnasium is optional

    return describe_instance(env) | values, env


def _moved(saved: RuleFile, task: str) -> RuleFile:
    """Return a Gymnasium task's file as if it were another's, with the names that it has."""
    if task == saved.task or not task.startswith("gym:"):
        return saved
    names = ", ".join(variable.name for variable in saved.rule_base.spaces.inputs)
    moved = {"behaviour": task, "task.inputs": names, "task.arguments": ""}
    return replace(saved, parameters=saved.parameters | moved)
