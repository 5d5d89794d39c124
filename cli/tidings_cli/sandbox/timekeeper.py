"""The sandbox's clock, which every part of the process reads."""

from datetime import datetime

import time_machine


class Timekeeper:
    """Moves the process's clock.

    Given a start, time stands still until it is moved. With no start, time runs as usual, and can be moved
    too.
    """

    def __init__(self, start: datetime | None) -> None:
        self._runs = start is None
        self._travel: time_machine.travel | None = None
        self._traveller: time_machine.Traveller | None = None
        if start:
            self.move_to(start)

    def move_to(self, instant: datetime) -> None:
        # A timestamp is used because a datetime would also change the process's time zone. It is set a little
        # late, so that a float's rounding cannot leave the clock in the millisecond before.
        seconds = instant.timestamp() + 0.0001
        if self._traveller:
            self._traveller.move_to(seconds)
        else:
            self._travel = time_machine.travel(seconds, tick=self._runs)
            self._traveller = self._travel.start()

    def close(self) -> None:
        if self._travel:
            self._travel.stop()
