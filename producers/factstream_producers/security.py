"""TLS and SASL for every Kafka client."""

import asyncio
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError
from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from factstream_producers.errors import BrokerError


class NoToken(KafkaError):  # type: ignore[misc]
    """A KafkaError, so that aiokafka takes it as a failed connection and tries again."""


class KafkaSecuritySettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"] = Field(
        "PLAINTEXT", description="How to connect to Kafka. SSL is TLS."
    )
    ssl_cafile: Path | None = Field(
        None, description="The PEM authorities that vouch for the brokers, if not the system's."
    )
    ssl_certfile: Path | None = Field(None, description="This client's PEM certificate, for mTLS.")
    ssl_keyfile: Path | None = Field(None, description="Its key, unless the same file holds it.")
    ssl_key_password: SecretStr | None = Field(None, description="That key's password.")
    ssl_check_hostname: bool = Field(
        True, description="Require that a broker's certificate names its host."
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = Field(
        "PLAIN", description="How to log in to Kafka."
    )
    sasl_username: str | None = Field(None, description="The user, or the OAuth client's id.")
    sasl_password: SecretStr | None = Field(
        None, description="The password, or the OAuth client's secret. Prefer the variable."
    )
    sasl_token_url: str | None = Field(
        None,
        pattern=r"^https?://[^/@\s]+(/\S*)?$",
        description="For OAUTHBEARER: the endpoint that gives tokens for client credentials.",
    )
    sasl_token_scope: str | None = Field(None, description="The scope to ask that endpoint for.")
    sasl_token_file: Path | None = Field(
        None, description="For OAUTHBEARER: a file with the token, read for each connection."
    )
    sasl_extensions: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]+=[ -~]+$")], ...] = Field(
        (),
        description="For OAUTHBEARER: NAME=VALUE pairs to send with the token, such as Confluent "
        "Cloud's logicalCluster and identityPoolId.",
    )

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _in_any_case(cls, name: object) -> object:
        return name.upper() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _fits_the_protocol(self) -> Self:
        # Ignored, such a setting would leave the operator sure of a protection that is off.
        for name, field in KafkaSecuritySettings.model_fields.items():
            layer = name.partition("_")[0].upper()
            unused = layer in ("SSL", "SASL") and layer not in self.security_protocol
            if unused and getattr(self, name) != field.default:
                raise ValueError(
                    f"{name} has no effect with the security_protocol {self.security_protocol}. "
                    f"Set that to {'SSL or SASL_SSL' if layer == 'SSL' else 'SASL_SSL'}"
                )
        if (self.ssl_keyfile or self.ssl_key_password) and not self.ssl_certfile:
            raise ValueError("a client key needs its ssl_certfile")
        token_sources = bool(self.sasl_token_url) + bool(self.sasl_token_file)
        if token_sources != (self.sasl_mechanism == "OAUTHBEARER"):
            raise ValueError(
                "the sasl_mechanism OAUTHBEARER, and no other, takes either a sasl_token_url or "
                "a sasl_token_file"
            )
        if self.sasl_extensions and not token_sources:
            raise ValueError("sasl_extensions are only for the sasl_mechanism OAUTHBEARER")
        needs_login = "SASL" in self.security_protocol and not self.sasl_token_file
        if needs_login and not (self.sasl_username and self.sasl_password):
            raise ValueError(f"{self.sasl_mechanism} needs a sasl_username and a sasl_password")
        return self

    def security_options(self) -> dict[str, Any]:
        """Return aiokafka's arguments. Raises BrokerError if a certificate cannot be read."""
        return {
            "security_protocol": self.security_protocol,
            "ssl_context": self._tls() if "SSL" in self.security_protocol else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": _revealed(self.sasl_password),
            "sasl_oauth_token_provider": _Tokens(self),
        }

    def _tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ssl_cafile)
        except OSError as error:
            raise BrokerError(
                f"cannot read PEM certificates from {self.ssl_cafile}: {error.strerror}."
            ) from None
        context.check_hostname = self.ssl_check_hostname
        if self.ssl_certfile:
            # Given no password at all, OpenSSL would wait for one at the terminal.
            password = _revealed(self.ssl_key_password)
            try:
                context.load_cert_chain(self.ssl_certfile, self.ssl_keyfile, password)
            except OSError as error:
                raise BrokerError(
                    f"cannot load the client certificate {self.ssl_certfile} and its key: "
                    f"{error.strerror}. Check --ssl-keyfile and --ssl-key-password."
                ) from None
        return context


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Each connection gets a new token, since it may be made long after the last one expired."""

    def __init__(self, settings: KafkaSecuritySettings) -> None:
        self._settings = settings

    async def token(self) -> str:
        if (file := self._settings.sasl_token_file) is None:
            return await self._by_client_credentials()
        try:
            return (await asyncio.to_thread(file.read_text, "utf-8-sig", "replace")).strip()
        except OSError as error:
            raise NoToken(f"cannot read the token in {file}: {error.strerror}") from None

    def extensions(self) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in self._settings.sasl_extensions)

    async def _by_client_credentials(self) -> str:
        import httpx  # Slow to import, and an application that only publishes does without.

        settings = self._settings
        form = {"grant_type": "client_credentials", "scope": settings.sasl_token_scope}
        login = (settings.sasl_username or "", _revealed(settings.sasl_password))
        try:
            async with httpx.AsyncClient(timeout=10) as client:
                reply = await client.post(
                    settings.sasl_token_url or "",
                    data={name: value for name, value in form.items() if value},
                    auth=login,
                )
            return str(reply.raise_for_status().json()["access_token"])
        except httpx.HTTPStatusError as error:
            raise NoToken(f"--sasl-token-url answered HTTP {error.response.status_code}") from None
        except httpx.HTTPError as error:
            raise NoToken(f"--sasl-token-url is out of reach ({type(error).__name__})") from None
        except (ValueError, KeyError, TypeError):
            raise NoToken("--sasl-token-url answered without an access_token") from None


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
