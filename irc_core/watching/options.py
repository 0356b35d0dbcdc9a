"""The ``[watch]`` settings."""

import re

from pydantic import BaseModel, ConfigDict, Field, field_validator

from irc_core.observations.options import ReadOptions
from irc_core.store.storage import scheme_of

REMOTE_SCHEMES = ("s3", "http", "https")
_MISPLACED_PASSWORD = re.compile(
    r"s3://[^/]*[:@]|https?://[^/?#:\[]*:(?!\d+/)([^/?#@]*[/?#].*@|[^?#]*/[^?#]*@)", re.IGNORECASE
)


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class SourceOptions(_Options):
    """An outside STAC source."""

    url: str = Field(description="A static catalog or collection, or a STAC API's root, collection or search")
    assets: tuple[str, ...] = Field((), description="The keys of the assets to read; by default, the data assets")
    token_variable: str | None = Field(None, description="The environment variable that holds its bearer token")
    reading: ReadOptions | None = None

    @field_validator("url")
    @classmethod
    def _can_be_read(cls, url: str) -> str:
        if scheme_of(url) not in REMOTE_SCHEMES and not url.startswith("/"):
            raise ValueError("give an https:// or s3:// URL, or a path from /")
        if _MISPLACED_PASSWORD.match(url):  # part of it would be taken for the host
            raise ValueError("in a password, write / ? # as %2F %3F %23; S3 takes its keys from the AWS variables")
        return url


class WatchOptions(_Options):
    poll_seconds: float = Field(3, gt=0, description="How often `watch` looks at the store")
    settle_seconds: float = Field(3, ge=0, description="How long new files must stay unchanged before they are read")
    interval_seconds: float = Field(60, gt=0, description="How often `watch` looks at outside sources")
    allow: tuple[str, ...] = Field((), description="Further URL prefixes that the links of items may lead to")
    sources: tuple[SourceOptions, ...] = ()

    @field_validator("allow")
    @classmethod
    def _are_remote(cls, prefixes: tuple[str, ...]) -> tuple[str, ...]:
        if any(scheme_of(prefix) not in REMOTE_SCHEMES or not prefix.partition("://")[2] for prefix in prefixes):
            raise ValueError("give https://HOST/… or s3://BUCKET/… prefixes; a link never leads to a local file")
        return prefixes
