"""Starts a Checker for a command."""

import asyncio
import atexit
import gc
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed

from factstream.checker.settings import CheckerSettings
from factstream.cli.settings import part_of
from factstream.runtime.errors import DependencyDown
from factstream.runtime.metrics import CheckerMetrics

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

logger = logging.getLogger(__name__)

_CHECKER_MODULE = "factstream.checker.checker"
_RETRY_SECONDS = 5


async def import_checker() -> None:
    """The model libraries take seconds to import, in which a server must answer."""
    await asyncio.to_thread(_import_checker)


def _import_checker() -> None:
    """The libraries' objects last for ever. Each search of them for garbage takes 0.3 s."""
    if _CHECKER_MODULE in sys.modules:
        return
    gc.disable()
    try:
        import_module(_CHECKER_MODULE)
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # Or some libraries would report their objects as leaked.


@asynccontextmanager
async def loaded_checker(
    settings: CheckerSettings, metrics: CheckerMetrics | None = None, *, patient: bool = False
) -> AsyncIterator["Checker"]:
    """A patient command waits for a service that is down, such as vLLM while it loads a model."""
    if settings.llm_url and settings.engine == "local":
        logger.warning("The LLM server is not used without --engine llm.")
    logger.info("Loading the models.")
    _import_checker()
    from factstream.checker.checker import Checker

    checker = Checker(part_of(settings, CheckerSettings), metrics=metrics)
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(DependencyDown if patient else ()),
        wait=wait_fixed(_RETRY_SECONDS),
        before_sleep=_log_wait,
    )
    async with AsyncExitStack() as stack:
        await retrying(stack.enter_async_context, checker)
        logger.info("Evidence: %s.", checker.describe_sources())
        yield checker


def _log_wait(state: RetryCallState) -> None:
    logger.warning("Waiting to start: %s", state.outcome and state.outcome.exception())
