"""Starts a Checker for a command."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from factstream.checker_settings import CheckerSettings
from factstream.settings import part_of

if TYPE_CHECKING:
    from factstream.checker import Checker

logger = logging.getLogger(__name__)


class EngineSettings(BaseModel):
    engine: Literal["local"] = Field(
        "local", description="What runs the models: local is this machine's CPU or GPU."
    )


@asynccontextmanager
async def loaded_checker(
    settings: CheckerSettings, on_stage: Callable[[str, float], None] | None = None
) -> AsyncIterator["Checker"]:
    logger.info("Loading the models.")
    from factstream.checker import Checker

    async with Checker(part_of(settings, CheckerSettings), on_stage=on_stage) as checker:
        logger.info("Evidence: %s.", checker.describe_sources())
        yield checker
