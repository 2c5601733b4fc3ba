"""Writing from a thread of its own, so that a slow disk or a blocked pipe never holds up alerts."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from cry_classifier.common.units import Seconds

log = logging.getLogger(__name__)

T = TypeVar("T")
BLOCKED_AFTER: Seconds = 10.0


class Outlet(Generic[T]):
    """Passes items to `write` in order. One that fails is tried again when the next one comes.

    Beyond `capacity` waiting items, the oldest are dropped.
    """

    def __init__(self, name: str, write: Callable[[T], object], capacity: int) -> None:
        self._name, self._write = name, write
        self._waiting: deque[T] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._is_due = self._is_closed = self._is_blocked = False
        self._writing_since: Seconds | None = None
        self.error: OSError | None = None
        """Why the latest write failed, if it did."""
        self._thread = threading.Thread(target=self._run, name=f"cry-{name}", daemon=True)
        self._thread.start()

    def put(self, item: T) -> None:
        with self._changed:
            is_full = len(self._waiting) == self._waiting.maxlen
            self._waiting.append(item)
            self._is_due = True
            self._changed.notify()
        since = self._writing_since
        is_behind = is_full or (since and time.monotonic() - since > BLOCKED_AFTER)
        if is_behind and not self._is_blocked:
            self._is_blocked = True
            log.warning(
                "Writing to %s is held up, and may miss some. Listening goes on.", self._name
            )

    def close(self, timeout: Seconds | None) -> bool:
        """Write what is waiting, and return whether that came to an end within `timeout`."""
        with self._changed:
            self._is_due = self._is_closed = True
            self._changed.notify()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_due)
                self._is_due, is_last = False, self._is_closed
            while self._waiting and self._written(self._waiting.popleft()):
                pass
            if is_last:
                return

    def _written(self, item: T) -> bool:
        self._writing_since, earlier = time.monotonic(), self.error
        try:
            self._write(item)
            self.error = None
        except OSError as error:
            self.error = error.with_traceback(None)
            with self._changed:
                if len(self._waiting) != self._waiting.maxlen:
                    self._waiting.appendleft(item)
        self._writing_since = None
        self._is_blocked &= bool(self._waiting)
        if self.error and not earlier:
            log.warning("Cannot write to %s (%s).", self._name, self.error.strerror)
        elif earlier and not self.error:
            log.info("Writing to %s works again.", self._name)
        return not self.error
