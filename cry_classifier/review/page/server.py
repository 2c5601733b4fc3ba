"""Serving a session's page, on loopback only."""

import mimetypes
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from cry_classifier.common.errors import UsageError
from cry_classifier.review.page.clips import Clips
from cry_classifier.review.page.guard import Guard
from cry_classifier.review.page.routes import Routes
from cry_classifier.review.session import Session

HOST = "127.0.0.1"
STATIC = Path(__file__).with_name("static")


class ReviewPage:
    """The page of a session, at `url`. Port 0 takes any that is free."""

    def __init__(self, session: Session, port: int = 0) -> None:
        mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise.
        self._clips = Clips(session.results)
        files = Mount("/", StaticFiles(directory=STATIC, html=True))
        self._guard = Guard(Starlette(routes=[*Routes(session, self._clips).all(), files]))
        config = uvicorn.Config(
            self._guard,
            interface="asgi3",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_config=None,
            access_log=False,  # It would hold the token.
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._socket = _listen(port)
        self._origin = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self.url = f"{self._origin}/{self._guard.token}/"

    def serve(self, browser: bool = False, on_ready: Callable[[], object] = lambda: None) -> None:
        """Answer until Ctrl-C, SIGTERM or `stop`. With `browser`, open the page in one."""
        with self._socket, ThreadPoolExecutor(1) as pool, _on_signals(self.stop):
            # In a thread, uvicorn leaves signals alone. Else it would end the process with them.
            serving = pool.submit(self._server.run, [self._socket])
            try:
                on_ready()
                if browser:
                    address = f"{self._origin}/{self._guard.ticket()}"
                    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
                while not wait([serving], 0.5).done:  # Windows lets no signal into an endless wait.
                    pass
            finally:
                self.stop()
            serving.result()

    def stop(self) -> None:
        """Have `serve` return, once the saves that are under way have ended."""
        self._clips.stopping.set()
        self._server.should_exit = True


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(
            f"Port {port} is taken or reserved. Give another, or leave out --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else answers wait 40 ms.
    return listener


@contextmanager
def _on_signals(act: Callable[[], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: act()))
        yield
