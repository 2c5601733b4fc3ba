"""Who may see the page: a browser that has the token, on this machine or through a tunnel."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, because a tunnel may end at another. A site that points its name here has another Host.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
MAX_BODY_BYTES = 1 << 22
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Serves `app` below a random token. A cookie would be sent to every other local port."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self.token = app, secrets.token_urlsafe(24)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Leads to the token once. It is for a browser's command line, which all users can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        respond = self._own_response(scope) or self._app
        await respond({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _own_response(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        given, slash, _ = scope["path"][1:].partition("/")
        if not LOOPBACK.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This page is served only to itself, at 127.0.0.1.", 403)
        if self._ticket and _is_same(given, self._ticket):
            self._ticket = None
            return RedirectResponse(f"/{self.token}/")
        if not _is_same(given, self.token):
            return PlainTextResponse("Open the whole address that `cry review` printed last.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse("This request is too long.", 413)
        return None if slash else RedirectResponse(f"/{self.token}/")


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
