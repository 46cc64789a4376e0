"""The learner node's rule file: what it resumes from, and where it saves."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from dfql_ros.errors import InputError
from dfql_ros.files import user_path
from dfql_ros.nodes.configs import load_if_there
from dfql_ros.nodes.restart_state import RestartState, home
from dfql_ros.nodes.settings import NODE_PARAMETER_NAMES, LearnerSettings, SharedSettings
from dfql_ros.parameters import build
from dfql_ros.tasks import Behaviour
from dfql_ros.training.agent import Agent
from dfql_ros.training.checkpoints import describe_start
from dfql_ros.training.config import RunConfig, Setup, resolve
from dfql_ros.training.make import make_agent, make_behaviour
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.saver import Saver, SaveSettings


class Store:
    """A restarted learner resumes from its own output, whatever it began with."""

    def __init__(self, given: Mapping[str, Any], namespace: str, restart: RestartState) -> None:
        setup, rules = build(Setup, given), build(SharedSettings, given).rules
        name = f"{setup.behaviour}_{setup.learner}_{setup.preset}.json".replace(":", ".")
        self.rules = user_path(rules or home(namespace) / name).absolute()
        self.output = user_path(build(LearnerSettings, given).save_to or self.rules).absolute()
        self._interval = build(SaveSettings, given).save_interval
        self._restart = restart
        #: None until learning is on: nothing is locked or written before that.
        self.saver: Saver | None = None
        #: There has been learning since the last save; and why that save failed, if it did.
        self.unsaved, self.error = False, ""
        needed = self.output != self.rules or not setup.learning
        if rules and needed and not self.source.exists():
            raise InputError(f"{self.rules}: there is no such rule file to start from")

    @property
    def source(self) -> Path:
        resumes_own = self._restart.get("owns_output") and self.output.exists()
        return self.output if resumes_own else self.rules

    def resolve(self, given: Mapping[str, Any]) -> RunConfig:
        return resolve(given, load_if_there(self.source, given), NODE_PARAMETER_NAMES)

    def load(self, given: Mapping[str, Any]) -> tuple[RunConfig, Behaviour, Agent]:
        """Return what these parameters and the rule file make. This changes nothing."""
        config = self.resolve(given)
        behaviour = make_behaviour(config)
        return config, behaviour, make_agent(config, behaviour.spaces)

    def claim(self) -> None:
        """Become the output's one writer. Do so before `load`, so that nobody writes between."""
        self.saver = Saver(self.output, self.source, self._interval)
        if self._restart.get("owns_output"):
            self.saver.needs_backup = False  # the backup stays the file that the run began with
        self._restart.write(owns_output=True)

    def close(self) -> None:
        if self.saver:
            self.saver.close()
        self.saver = None

    def describe(self, config: RunConfig, agent: Agent) -> str:
        """Return a run's first log line."""
        if config.setup.learning:
            return describe_start(config, agent, self.output)
        start = describe_start(config, agent, self.source) if config.saved else "no rule file"
        return f"{start}; learning is off, so nothing is written"

    def describe_save(self, agent: Agent) -> str:
        return f"saved {agent.learner.rule_count} rules at step {agent.log.steps} to {self.output}"

    def save_if_due(self, capture: Callable[[], RuleFile]) -> None:
        if self.saver and self.unsaved and self.saver.is_due:
            self.start_saving(capture())

    def start_saving(self, content: RuleFile) -> "Future[None]":
        """Save now, in the background."""
        if not self.saver:
            raise InputError("learning is off, so nothing is written")
        self.unsaved = False
        saving = self.saver.start_saving(content)
        saving.add_done_callback(self._note_result)
        return saving

    def _note_result(self, saving: "Future[None]") -> None:
        """After a failure all is still in memory, so the run goes on, and saves again."""
        before, self.error = self.error, str(saving.exception() or "")
        if self.error:
            self.unsaved = True
        if self.error not in ("", before):
            logging.getLogger("dfql_ros").error(self.error)
