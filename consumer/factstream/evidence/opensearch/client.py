"""Requests to one index. They block, and give a whole answer or raise."""

import logging
import re
import ssl
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import httpx
import orjson
from tenacity import RetryCallState, Retrying

from factstream.evidence.opensearch.address import IndexAddress
from factstream.evidence.settings import IndexSettings
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.http import (
    NotWorthRetrying,
    Reply,
    Unavailable,
    counted_call,
    named_failures,
    retry_policy,
)
from factstream.runtime.metrics import CheckerMetrics

Json = dict[str, Any]

DEPENDENCY = "opensearch"
_WRITE_SECONDS = 120
_PATIENCE_SECONDS = 600
_REQUIRED = {"/_search": "hits", "/_bulk": "items"}

logger = logging.getLogger(__name__)


class Misconfigured(DependencyDown):
    """No wait will mend it. It ends a command that is starting, and pauses one that is running."""

    def __init__(self, cause: str) -> None:
        super().__init__(DEPENDENCY, cause)


class Rejected(Misconfigured):
    """OpenSearch will not take this request. That is never a message's fault."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


class NoSuchIndex(Misconfigured):
    pass


class Client:
    """No error quotes a reply, which may quote a query or a login. Its calls are thread-safe."""

    def __init__(
        self,
        address: IndexAddress,
        settings: IndexSettings,
        *,
        metrics: CheckerMetrics | None = None,
        patient_while: Callable[[], bool] | None = None,
    ) -> None:
        """A patient client sits out a restart of the cluster, as a long build should."""
        self.address = address
        self._timeout = timeout = settings.index_timeout
        self._retries = retry_policy(3, timeout)
        if patient_while:
            self._timeout = timeout = max(timeout, _WRITE_SECONDS)
            self._retries = retry_policy(sys.maxsize, _PATIENCE_SECONDS)
            self._retries["stop"] |= lambda _: not patient_while()
            self._retries["before_sleep"] = self._log_wait
        self._metrics = metrics or CheckerMetrics()
        login = address.login
        if settings.index_username and settings.index_password:
            login = (settings.index_username, settings.index_password.get_secret_value())
        self._has_login = login is not None
        try:
            self._http = httpx.Client(
                base_url=address.server, auth=login, verify=_tls(settings), timeout=timeout
            )
        except httpx.InvalidURL as error:
            raise FactstreamError(f"cannot use the index {address}: {error}.") from None
        weakref.finalize(self, self._http.close)

    def call(self, method: str, path: str, body: Json | None = None, **parameters: Any) -> Json:
        """`path` follows the index's name. Raises DependencyDown."""
        content = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY) if body else None
        return self._call(method, path, content, parameters)

    def create(self, definition: Json) -> None:
        try:
            self.call("PUT", "", definition)
        except Rejected as error:
            if error.kind != "resource_already_exists_exception":
                raise

    def search(self, body: Json, **parameters: Any) -> Json:
        body = {"track_total_hits": False} | body
        return self.call("POST", "/_search", body, allow_partial_search_results=False, **parameters)

    def bulk(self, lines: Iterable[Json], before_attempt: Callable[[], None]) -> None:
        """Once it returns, every search sees the changes. They may be made twice."""
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
        content = b"".join(orjson.dumps(line, option=options) for line in lines)
        self._call("POST", "/_bulk", content, {"refresh": True}, before_attempt)

    def _call(
        self,
        method: str,
        path: str,
        content: bytes | None,
        parameters: Json,
        before_attempt: Callable[[], None] = lambda: None,
    ) -> Json:
        request = self._http.build_request(
            method,
            f"/{self.address.name}{path}",
            content=content,
            params=parameters,
            headers={"content-type": "application/json"},
        )

        def attempt() -> Json:
            before_attempt()
            step = "version" if method == "GET" else "search"
            with counted_call(self._metrics, DEPENDENCY, step), named_failures(self._timeout):
                response = self._http.send(request)
                return self._read(
                    path, Reply(response.status_code, response.headers, response.content)
                )

        try:
            return Retrying(**self._retries)(attempt)
        except Unavailable as error:
            cause = f"OpenSearch at {self.address} {error}."
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                raise Misconfigured(f"{cause} Check the host and --index-cafile.") from None
            if "broke off" in cause and self.address.server.startswith("http:"):
                cause += " If it uses TLS, the address must start with https://."
            if isinstance(error, NotWorthRetrying):
                raise Misconfigured(cause) from None
            raise DependencyDown(DEPENDENCY, cause) from None

    def _log_wait(self, state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            cause = f"OpenSearch at {self.address} {state.outcome.exception()}"
            logger.warning("%s. Trying again for up to %d s.", cause, _PATIENCE_SECONDS)

    def _read(self, path: str, reply: Reply) -> Json:
        answer = reply.json()
        if reply.status == 401:
            fault = "refused the login" if self._has_login else "needs a login"
            raise NotWorthRetrying(f"{fault}. Check index_username and index_password")
        if not isinstance(answer, dict):
            if reply.status >= 500 or reply.status in (408, 429):  # From a proxy.
                raise reply.failure()
            raise NotWorthRetrying(f"{reply.failure()} with no JSON. Check the address")
        # A row that cannot be created is there from an earlier attempt.
        items = (pair for item in answer.get("items", ()) for pair in item.items())
        results = [
            result for action, result in items if (action, result["status"]) != ("create", 409)
        ]
        for result in (answer | {"status": reply.status}, *results):
            if result["status"] >= 300 and result.get("found") is not False:
                raise self._failure(result)
        if (field := _REQUIRED.get(path)) and field not in answer:
            raise NotWorthRetrying("does not answer as OpenSearch does. Check the address")
        if answer.get("timed_out") or answer.get("failures"):
            raise Unavailable("gave only a part of the answer")
        if (shards := answer.get("_shards", {})).get("failed") or (
            "hits" in answer and shards.get("successful") != shards.get("total")
        ):
            raise Unavailable("gave only a part of the answer, since shards failed")
        return answer

    def _failure(self, result: Json) -> Exception:
        status, error = result["status"], result.get("error")
        kind = str(error.get("type")) if isinstance(error, dict) else ""
        kind = kind if re.fullmatch(r"[a-z_]{1,80}_exception", kind) else ""
        cause = f"answered HTTP {status}{f' ({kind})' if kind else ''}"
        if kind == "index_not_found_exception":
            return NoSuchIndex(no_index(self.address))
        if kind == "cluster_block_exception":
            return Unavailable(f"{cause}. It is starting, its disk is full, or it is read-only")
        if status >= 500 or status in (408, 429):
            return Unavailable(cause)
        if status == 403:
            return NotWorthRetrying(f"{cause}. The user lacks a permission on the index")
        if kind == "index_closed_exception" or not kind:
            return NotWorthRetrying(f"{cause}. Check the address, and that the index is open")
        return Rejected(f"OpenSearch at {self.address} {cause}.", kind)


def no_index(address: IndexAddress) -> str:
    return f"there is no index at {address}. Build one: factstream index FILE... --index {address}"


def _tls(settings: IndexSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.index_cafile)
    except OSError as error:
        raise FactstreamError(
            f"cannot read PEM certificates from {settings.index_cafile}: {error.strerror}."
        ) from None
