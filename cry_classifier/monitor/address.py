"""Addresses of cameras and brokers as people type them, kept apart from their secrets."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath

HOST = r"(?P<host>\[[0-9a-f:.]+\]|[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)(?::(?P<port>\d{1,5}))?"
STRICT = re.compile(rf"(?:(?P<login>[^/?]*)@)?{HOST}(?P<path>[/?].*)?", re.IGNORECASE)
# Passwords hold slashes and question marks too, and cameras' manuals never mention escaping them.
LENIENT = re.compile(rf"(?P<login>.*)@{HOST}(?P<path>[/?].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """It prints as scheme, host and port alone, since cameras take passwords in the path too."""

    scheme: str
    host: str
    port: int | None
    user: str = field(repr=False)
    password: str = field(repr=False)
    path: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, what: str, schemes: Collection[str]) -> Self:
        """A password that the URL lacks is taken from $CRY_<WHAT>_PASSWORD."""
        scheme, _, rest = url.strip().partition("://")
        variable = f"CRY_{what.upper()}_PASSWORD"
        if scheme.lower() not in schemes:
            starts = ", ".join(f"{name}://" for name in schemes)
            raise UsageError(f"The {what} address must start with one of {starts}.")
        parts = STRICT.fullmatch(rest)
        if parts and ":" in rest.rpartition("@")[0] and re.match("[^=]*@", parts["path"] or ""):
            raise UsageError(
                f"It is not clear where the host starts in the {what} address. Put the password "
                f"in ${variable}, or write each @ that does not come just before the host as %40."
            )
        parts = parts or LENIENT.fullmatch(rest)
        if not parts or not 0 < int(parts["port"] or 1) < 1 << 16:
            raise UsageError(
                f"The {what} address must look like {scheme}://[USER:PASSWORD@]HOST[:PORT]."
            )
        user, _, password = (parts["login"] or "").partition(":")
        password = _unescaped(password) or os.environ.get(variable, "")
        if password and not parts["login"]:
            raise UsageError(f"${variable} needs a user. Give one, as in {scheme}://USER@HOST.")
        port = int(parts["port"]) if parts["port"] else None
        path = parts["path"] or ""
        return cls(scheme.lower(), parts["host"], port, _unescaped(user), password, path)

    def __str__(self) -> str:
        return f"{self.scheme}://{self._place}"

    @property
    def _place(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    def url_with_secrets(self) -> str:
        # FFmpeg cuts an RTSP login off at 127 characters, so no more is escaped than must be.
        parts = (quote(os.fsencode(part), safe="!$&'()*,;=") for part in (self.user, self.password))
        login = ":".join(parts)
        path = quote(os.fsencode(self.path), safe="%/?:@!$&'()*+,;=[]")
        return f"{self.scheme}://{f'{login}@' * (login != ':')}{self._place}{path}"


def _unescaped(text: str) -> str:
    """Text in which some % starts no escape was typed as it is meant."""
    return (
        text if re.search("%(?![0-9A-Fa-f]{2})", text) else unquote(text, errors="surrogateescape")
    )


def checked_ca_file(path: AnyPath | None) -> str | None:
    if path is None:
        return None
    import ssl

    try:
        ssl.create_default_context(cafile=Path(path))
    except OSError:
        raise UsageError(f"{path} is not a readable PEM file of certificates.") from None
    return os.fspath(path)
