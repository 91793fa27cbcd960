"""Starts a Checker for a command."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from factstream.checker_metrics import CheckerMetrics
from factstream.checker_settings import CheckerSettings
from factstream.settings import part_of

if TYPE_CHECKING:
    from factstream.checker import Checker

logger = logging.getLogger(__name__)


@asynccontextmanager
async def loaded_checker(
    settings: CheckerSettings, metrics: CheckerMetrics | None = None
) -> AsyncIterator["Checker"]:
    logger.info("Loading the models.")
    from factstream.checker import Checker

    async with Checker(part_of(settings, CheckerSettings), metrics=metrics) as checker:
        logger.info("Evidence: %s.", checker.describe_sources())
        yield checker
