"""A live source and a clock that run as fast as the monitor's own loop can take them."""

from threading import Semaphore

import numpy as np

from cry_classifier import Monitor
from cry_classifier.audio.blocks import Block
from cry_classifier.monitor.clock import SystemClock


class Simulation(SystemClock):
    """It is both the monitor's source and its clock. `script(simulation)` is a generator.

    Each time the monitor waits, the script takes a step. It yields a block that has just arrived,
    None if nothing has, or an error that breaks the connection. The script moves `now` itself.
    """

    is_live = True

    def __init__(self, script, epoch, steps_a_turn=1, **options):
        self.now, self.boot_time = 0.0, epoch
        self._steps, self._is_over, self._steps_a_turn = script(self), False, steps_a_turn
        self._turn, self._done, self._is_stepping = Semaphore(0), Semaphore(0), False
        self.monitor = Monitor(self, clock=self, **options)

    def steady(self):
        return self.now

    def epoch(self):
        return self.boot_time

    def sleep(self, seconds):
        pass

    def wait(self, bell, timeout):
        if self._is_over:
            return
        if not self._is_stepping:
            self._is_stepping = True
            self._turn.release()
        while not self._done.acquire(timeout=0.05):
            if self.monitor._inbox.is_full:  # The script cannot go on until the monitor does.
                return
        self._is_stepping = False

    def blocks(self):
        while not self._is_over:
            self._turn.acquire()
            try:
                for _ in range(self._steps_a_turn):
                    if isinstance(step := next(self._steps, self), Exception):
                        raise step
                    if step is self:
                        self._is_over = True
                        self.monitor.stop()
                    elif step:
                        yield step
            finally:
                self._done.release()

    def play(self, audio, rate, seconds=0.25, pace=1.0):
        """Each second of `audio` takes `pace` seconds to arrive."""
        audio, length = np.atleast_2d(audio), round(seconds * rate)
        for first in range(0, audio.shape[1], length):
            block = audio[:, first : first + length].astype(np.float32)
            self.now += pace * block.shape[1] / rate
            yield Block(rate, block)

    def stall(self, seconds):
        for _ in range(seconds):
            self.now += 1
            yield None
