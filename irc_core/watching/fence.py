"""Read what other people's links point to, but only within the prefixes that are allowed."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from irc_core.errors import InputError
from irc_core.store.downloads import Downloader
from irc_core.store.storage import redact, scheme_of
from irc_core.watching.links import is_within

MAX_DOCUMENT_BYTES = 64 * 2**20


class Fence(Downloader):
    """A source's own prefix and the further ones that the settings allow. Every redirect is checked too."""

    def __init__(self, own: str, allowed: Sequence[str], token: str | None = None) -> None:
        super().__init__()
        self.own, self.allowed, self.token = own, allowed, token

    def check(self, address: str) -> None:
        if any(is_within(address, prefix) for prefix in (self.own, *self.allowed)):
            return
        if scheme_of(address) in ("", "file"):
            raise InputError(f"It links to the local file {redact(address)}, which is outside its source.")
        raise InputError(
            f"It links to {redact(address)}, which is outside {redact(self.own)}. "
            "If you trust that place, add its prefix to `allow` under [watch] in the settings."
        )

    def credentials(self, url: str) -> dict[str, Any]:
        """They go to the source's own prefix alone."""
        if not is_within(url, self.own):
            return {}
        if self.token:
            return {"headers": {"Authorization": f"Bearer {self.token}"}}
        own = urlsplit(self.own)
        return {"auth": (unquote(own.username), unquote(own.password or ""))} if own.username else {}

    def document(self, address: str, body: Any = None) -> dict[str, Any]:
        """A JSON object. With a body, the request is a POST."""
        with self.blocks(address, MAX_DOCUMENT_BYTES, body) as blocks:
            content = b"".join(blocks)
        try:
            document = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{redact(address)} is not valid JSON ({error}).") from None
        return document if isinstance(document, dict) else {}
