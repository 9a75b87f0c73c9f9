"""Who may ask the server: this machine by default, and others only with a token."""

import hmac
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from firtad.errors import FirtadError

TOKEN_VARIABLE = "FIRTAD_TOKEN"
_TOKEN = re.compile(rb"[!-~]{16,1024}")
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d+)?")
_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # that the server listens on
    token: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and not _is_loopback(self.host):
            raise FirtadError(
                f"On --host {self.host!r} other machines can reach the server, so it needs a token. "
                f"Set {TOKEN_VARIABLE}, or give --token-file. {_MAKE_ONE}"
            )
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise FirtadError(f"A token is 16 to 1,024 ASCII letters, digits or signs, with no space. {_MAKE_ONE}")

    def knows_host(self, headers: Mapping[str, str]) -> bool:
        """A web site can point its own name at this machine, and so read answers through a visitor's browser."""
        asked = _HOST.fullmatch(headers.get("host", ""))
        return not _is_loopback(self.host) or (asked is not None and _is_loopback(asked[1] or asked[2] or ""))

    def admits(self, headers: Mapping[str, str]) -> bool:
        if self.token is None:
            return True
        scheme, _, given = headers.get("authorization", "").partition(" ")
        return hmac.compare_digest(given.strip().encode(), self.token) and scheme.lower() == "bearer"


def read_token(file: Path | None) -> bytes | None:
    """From the file, or else the environment. A command line would show it to every user of the machine."""
    if file is None:
        return os.fsencode(os.environ[TOKEN_VARIABLE]).strip() if TOKEN_VARIABLE in os.environ else None
    try:
        with file.open("rb") as opened:
            return opened.read(4096).strip()
    except OSError as error:  # the path is not shown, in case it is the token itself
        raise FirtadError(f"Cannot read the --token-file: {error.strerror}. Check the path.") from None


@lru_cache(maxsize=16)
def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
