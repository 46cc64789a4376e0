"""Telling how old a message is, when its stamp comes from another computer's clock."""

import math

#: Two clocks drift apart by this share of the time, at most.
DRIFT = 0.001
#: No message is this late, s: its clock has been set, or is another one.
OTHER_CLOCK = 10.0


class TopicClock:
    """The promptest message so far is taken to have come at once; the rest is the clocks' offset.

    Times without a word are on our clock.
    """

    def __init__(self) -> None:
        #: Our time less the sender's; NaN while there are no stamps.
        self.offset = math.nan
        self.heard_at = -math.inf
        #: How long the last message was on its way.
        self.delay = 0.0
        self._stamp = -math.inf

    def note(self, stamp: float, now: float, reference: "TopicClock | None" = None) -> float:
        """Take a message's stamp, which is 0 if it has none, and return when it was made.

        `reference` is a prompt topic of the same robot, which shows up one that is always late.
        """
        apart = now - stamp if stamp > 0 else math.nan
        if stamp >= self._stamp and apart - self.offset < OTHER_CLOCK:
            self.offset = min(apart, self.offset + DRIFT * (now - self.heard_at))
        else:
            self.offset = apart
        shared = reference and 0 < self.offset - reference.offset < OTHER_CLOCK
        self.delay = apart - (reference.offset if reference and shared else self.offset)
        if math.isnan(self.delay):
            self.delay = 0.0
        self._stamp, self.heard_at = stamp, now
        return now - self.delay
