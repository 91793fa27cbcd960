"""Settings of the monitor's page and store, and of `serve`."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, NamedTuple

from platformdirs import user_state_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

from factstream.stream.settings import ConcurrencySettings
from factstream_producers.limits import MAX_TEXT_CHARACTERS


def _token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]{16,}", text):
        raise ValueError("a token has 16 or more ASCII characters, and no spaces")
    return SecretStr(text)


def _hostname(text: str) -> str:
    name = text.strip().lower().rstrip(".")
    if not re.fullmatch(r"[a-z0-9_.-]+", name):
        raise ValueError("each entry must be a name such as monitor.example.org, with no port")
    return name


def page_address(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host).strip("[]")
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def sign_in_link(page: str, key: str) -> str:
    """A browser does not send what follows the #, so no proxy logs the key."""
    return f"{page.rstrip('/')}/sign-in#key={key}"


class Address(NamedTuple):
    host: str
    port: int
    host_flag: str
    port_flag: str


class AccessSettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    monitor_token: Annotated[SecretStr, AfterValidator(_token)] | None = Field(
        None, description="The password for reading and checking. Set it by variable."
    )
    monitor_hostnames: tuple[Annotated[str, AfterValidator(_hostname)], ...] = Field(
        (), description="Names that the server goes by, besides localhost. They need a token."
    )

    @property
    @abstractmethod
    def address(self) -> Address: ...


class HttpCheckSettings(ConcurrencySettings):
    monitor_check_characters: int = Field(
        20_000, ge=1, le=MAX_TEXT_CHARACTERS, description="The longest text for /v1/check."
    )
    monitor_check_concurrency: int = Field(
        8, ge=1, description="Calls that may run at once. Further calls get the status 429."
    )
    monitor_check_timeout: float = Field(
        120, gt=0, description="Seconds that a call of /v1/check, or a whole batch, may take."
    )


class ReviewerSettings(BaseModel):
    monitor_reviewers: Path | None = Field(
        None,
        description="The file that `factstream reviewers` keeps. If not set, one in the user's "
        "state folder.",
    )
    monitor_proxy_header: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9-]+$",
        description="The header in which a trusted proxy names the reviewer, such as "
        "X-Forwarded-Email.",
    )
    monitor_proxy_secret: Annotated[SecretStr, AfterValidator(_token)] | None = Field(
        None, description="What that proxy proves itself with, in the header X-Proxy-Secret."
    )

    @property
    def reviewers_file(self) -> Path:
        usual = user_state_path("factstream") / "reviewers.json"
        return (self.monitor_reviewers or usual).expanduser()


class MonitorPageSettings(HttpCheckSettings, ReviewerSettings, AccessSettings):
    monitor_host: str = Field(
        "127.0.0.1", description="The page's address. Any but loopback needs a token."
    )
    monitor_port: int = Field(8300, ge=0, le=65535, description="Its port. 0 picks a free one.")

    @model_validator(mode="after")
    def _only_the_proxy_can_name_a_reviewer(self) -> "MonitorPageSettings":
        if bool(self.monitor_proxy_header) != bool(self.monitor_proxy_secret):
            raise ValueError("set both monitor_proxy_header and monitor_proxy_secret, or neither")
        if self.monitor_proxy_secret and self.monitor_proxy_secret == self.monitor_token:
            raise ValueError("monitor_proxy_secret must differ from the readers' monitor_token")
        return self

    @property
    def address(self) -> Address:
        return Address(self.monitor_host, self.monitor_port, "--monitor-host", "--monitor-port")


class ServeSettings(HttpCheckSettings, AccessSettings):
    host: str = Field(
        "127.0.0.1", description="The address to listen on. Any but loopback needs a token."
    )
    port: int = Field(8400, ge=0, le=65535, description="The port. 0 picks a free one.")
    drain_timeout: float = Field(
        15, ge=0, le=3600, description="Seconds for running calls to finish, at a stop."
    )
    stall_timeout: float = Field(
        180, gt=0, description="Seconds for which a model call may be stuck before /healthz fails."
    )

    @property
    def address(self) -> Address:
        return Address(self.host, self.port, "--host", "--port")


class MonitorStoreSettings(BaseModel):
    monitor_store: Path | None = Field(
        None, description="The SQLite file. If not set, one in the user's state folder."
    )
    monitor_retention_hours: float = Field(
        168, gt=0, le=100_000, description="How long after its check a message is kept."
    )
    monitor_max_messages: int = Field(
        1_000_000, ge=1, description="The most messages to keep. The oldest go first."
    )
