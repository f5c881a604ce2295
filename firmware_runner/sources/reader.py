"""The thread that keeps a source connected and drained. It decodes nothing."""

import atexit
import math
import sys
from copy import copy
from threading import Thread
from time import monotonic

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sources.backlog import Backlog
from kinegrove.firmware_runner.sources.links import SILENCE, Link, LoginRefused, Trouble

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 2.0  # Seconds between attempts.
# Minutes after each refused log-in in a row; the last is repeated. An attempt logs in once, and Hikvision's
# cameras lock an account at the fifth failure. They do not say when they forget one, so the fifth waits for a day.
LOGIN_PAUSES = 1, 10, 60, 24 * 60
LOGIN_PLAN = "So that the account is not locked, it is tried again after 1, 10 and 60 minutes, and then once a day."
HUNG = 60.0  # Seconds. Longer than every time-out, a name server's included.
# The thread takes the GIL at every read of a pipe or socket. At Python's usual 5 ms a turn, a busy caller would
# starve it, and old video would pile up in the socket.
SWITCH_INTERVAL = 0.0002


class Reader:
    """Fills `backlog` with arrivals, troubles, the end, and any exception that stops the thread."""

    def __init__(self, link: Link, backlog: Backlog) -> None:
        self._link, self._backlog = link, backlog
        # A daemon, since nothing can interrupt a driver or a name lookup.
        self._thread = Thread(target=self._run, name="source", daemon=True)

    def start(self) -> None:
        sys.setswitchinterval(min(sys.getswitchinterval(), SWITCH_INTERVAL))
        self._thread.start()

    def hung(self) -> bool:
        return monotonic() - self._link.alive > HUNG

    def stop(self) -> None:
        """A thread that is waiting in FFmpeg is left to end at its time-out. Only the process's exit waits for it."""
        self._link.closing.set()
        self._backlog.clear()
        if self._thread.is_alive():
            self._thread.join(0.25)
        if self._thread.is_alive() and not self._link.dialling:
            # A read by FFmpeg can call into Python, which crashes the process if Python has just shut down.
            atexit.register(self._thread.join, 2 * SILENCE)
        self._backlog.clear()

    def _run(self) -> None:
        link, pause, refusals = self._link, FIRST_PAUSE, 0
        try:
            while not link.closing.is_set():
                lasted, trouble = self._connect()
                if trouble:
                    self._backlog.put(trouble)
                if link.finite:
                    self._backlog.put(None)
                    return
                refusals = 0 if lasted >= 0 else refusals
                if isinstance(trouble, LoginRefused):
                    link.alive = math.inf  # Waiting is not hanging.
                    refusals = min(refusals + trouble.failures, len(LOGIN_PAUSES))
                    link.closing.wait(60 * LOGIN_PAUSES[refusals - 1])
                elif trouble or not link.seamless:
                    pause = FIRST_PAUSE if lasted > SILENCE else pause
                    link.closing.wait(pause)
                    pause = min(2 * pause, LONGEST_PAUSE)
        except Exception as error:
            self._backlog.put(error)
        finally:
            link.alive = math.inf

    def _connect(self) -> tuple[float, Trouble | None]:
        """For how many seconds one connection gave packets (negative if it gave none), and why it ended."""
        link, first, trouble = self._link, math.inf, None
        link.alive = monotonic()
        try:
            for arrival in link.read():
                link.alive = monotonic()
                first = min(first, link.alive)
                if not link.closing.is_set():
                    self._backlog.put(arrival)
        # New exceptions, as a traceback would keep the connection's buffers.
        except Trouble as error:
            trouble = copy(error).with_traceback(None)  # Libraries such as Dask make a copy keep it.
            trouble.__context__ = None
        except InputError as error:
            trouble = Trouble(str(error).removeprefix(f"{link.name}: "), curable=False)
        link.starting = 0.0
        return link.alive - first, trouble
