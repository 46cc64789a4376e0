"""The `external_bridge` executable: the bridge over a robot that has a ROS driver of its own."""

import time
from collections.abc import Mapping

from dfql_ros.nodes.base import ERROR, WARN, run_node
from dfql_ros.nodes.bridge import Bridge
from dfql_ros.nodes.external_link import ExternalLink
from dfql_ros.robots.driver import Driver
from dfql_ros.robots.external import ExternalSettings

#: Silence is not logged before the topics have had this long to be found, s.
DISCOVERY = 2.0


class ExternalBridge(Bridge):
    relay = True

    def __init__(self) -> None:
        super().__init__("external")
        self.mismatch = self.logged = ""
        self.due = 0.0

    def open_driver(self) -> Driver:
        given = "enable_stamped_cmd_vel" in self.given
        stamped = self.shared.enable_stamped_cmd_vel if given else None
        self.link = ExternalLink(self, self.profile, self.settings(ExternalSettings), stamped)
        self.link.on_reset = lambda: self.filter.reset(self.arena.start)
        self.opened_at = time.monotonic()
        self.every(1.0, self._report)
        return self.link.driver

    def start(self) -> None:
        super().start()
        if self.link.sim_clock:
            self.timer.cancel()

    def after_callback(self) -> None:
        """With simulated time, steps go by /clock, each of whose messages leads here."""
        super().after_callback()
        if self.link.sim_clock and self.link.sim_clock.now() and self.alone:
            self.link.follow_clock()
            self.filter.watch()
            now, period = self.driver.now(), self.driver.period
            if now >= self.due:
                self.due = (self.due if now < self.due + period / 2 else now) + period
                self.end_step()

    def close(self) -> None:
        super().close()
        if self.robot:
            self.link.close()

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        level, message, figures = super().diagnose()
        if self.mismatch:
            return ERROR, self.mismatch, figures
        return (
            (WARN, waiting, figures) if (waiting := self._waiting()) else (level, message, figures)
        )

    def _waiting(self) -> str:
        clock = self.link.sim_clock
        if not (clock and clock.paused):
            return ""
        return "/clock is paused" if clock.begun else "use_sim_time is on, and no /clock comes"

    def _report(self) -> None:
        self.mismatch = self.link.mismatch()
        found = time.monotonic() - self.opened_at > DISCOVERY
        trouble = self.mismatch or (self._waiting() or self.driver.trouble if found else "")
        if trouble and trouble != self.logged:
            self.get_logger().warning(trouble)
        self.logged = trouble


def main() -> None:
    run_node(ExternalBridge)


if __name__ == "__main__":
    main()
