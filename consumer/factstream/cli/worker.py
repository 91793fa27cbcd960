"""Check the input topics' messages, and publish verdicts and corrections.

Start several to share the work. SIGTERM or Ctrl-C drains, commits and exits with 0.
"""

import argparse
import asyncio
import logging
from contextlib import AsyncExitStack, closing
from importlib import import_module

from aiokafka.errors import TopicAuthorizationFailedError
from pydantic import Field

from factstream.checker.settings import CheckerSettings
from factstream.cli.loading import loaded_checker
from factstream.moderation import Moderation
from factstream.moderation.erase.accounts import DeletedAccounts
from factstream.moderation.kafka import KafkaBroker
from factstream.runtime.scores import ScoreSettings
from factstream.stream.endpoints import MetricsSettings, serving
from factstream.stream.health import Health
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream.stream.kafka.transport import KafkaTransport, ignore_abandoned_calls
from factstream.stream.metrics import Metrics
from factstream.stream.reader import SCHEMA_REGISTRY
from factstream.stream.reviews import REVIEWS
from factstream.stream.settings import WorkerSettings
from factstream.stream.shutdown import Shutdown
from factstream.stream.worker import Worker
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

logger = logging.getLogger(__name__)


class Settings(
    CheckerSettings, Topics, ScoreSettings, MetricsSettings, WorkerSettings, KafkaSettings
):
    apply_reviews: bool = Field(
        True, description="Read the reviews topic. Turn it off only where nobody reviews."
    )
    erase_deleted_accounts: bool = Field(
        True, description="Erase a Bluesky account's posts when Jetstream says that it was deleted."
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Everything about a worker is a setting."""


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    asyncio.get_running_loop().set_exception_handler(ignore_abandoned_calls)
    health = Health(settings.stall_timeout)
    shutdown = Shutdown(health, settings.drain_timeout)
    working = asyncio.create_task(_work(settings, health, shutdown))
    shutdown.enforce(stop=working.cancel)  # Until the worker runs, there is nothing to drain.
    try:
        await working
    except asyncio.CancelledError:
        if not working.cancelling():
            raise
    finally:
        shutdown.dismiss()
    logger.info("Stopped.")
    return 0


async def _work(settings: Settings, health: Health, shutdown: Shutdown) -> None:
    detect_frozen_brokers()
    metrics = Metrics(settings.inputs, settings)
    # An extra, the port and the broker come before the models, so that a mistake shows at once.
    if settings.schema_registry_url:
        import_module("factstream_producers.readers.registry")
    with closing(metrics.scores), serving(settings, metrics.registry, health):
        await ensure_topics(settings, settings.inputs | settings.outputs, create=settings.outputs)
        async with AsyncExitStack() as stack:
            moderation = await _read_reviews(settings, stack)
            checker = await stack.enter_async_context(
                loaded_checker(settings, metrics.checker, patient=True)
            )
            if moderation:
                moderation.matcher = checker
                metrics.dependency_up.labels(REVIEWS).set(1)
            for dependency in _dependencies(settings):
                metrics.dependency_up.labels(dependency).set(1)
            transport = KafkaTransport(settings, settings)
            broker = KafkaBroker(settings)
            stack.push_async_callback(broker.close)
            accounts = DeletedAccounts(transport, broker, settings, moderation)
            stack.callback(accounts.close)
            shutdown.worker = Worker(
                transport,
                checker,
                settings,
                settings,
                metrics,
                correct=settings.correct,
                remove_unsupported=settings.remove_unsupported,
                health=health,
                reviews=moderation,
                erase_account=accounts.erase if settings.erase_deleted_accounts else None,
            )
            inputs = " and ".join(sorted(settings.inputs))
            logger.info("Joining the group '%s' on %s.", settings.group, inputs)
            await shutdown.worker.run()


async def _read_reviews(settings: Settings, stack: AsyncExitStack) -> Moderation | None:
    if not settings.apply_reviews:
        logger.warning("This worker applies no reviews, so its verdicts can undo any that exist.")
        return None
    broker, topic = KafkaBroker(settings), settings.reviews_topic
    moderation = await stack.enter_async_context(Moderation(broker, settings))
    try:
        await broker.prepare_reviews(topic)
        await moderation.refresh()
    except BrokerError as error:
        if not isinstance(error.__cause__, TopicAuthorizationFailedError):
            raise
        raise BrokerError(
            f"Kafka does not let this worker read '{topic}', so its verdicts could undo people's "
            "reviews. Give its user ACLs that allow Read and Write on that topic. If nobody "
            "reviews on this cluster, pass --no-apply-reviews."
        ) from error
    logger.info("Reviews in force: %d.", len(moderation.reviews.in_force()))
    return moderation


def _dependencies(settings: Settings) -> list[str]:
    names = {
        "llm": settings.engine == "llm",
        str(settings.web_search): settings.web_search is not None,
        SCHEMA_REGISTRY: settings.schema_registry_url is not None,
        "jina": settings.web_mode == "documents",
    }
    return [name for name, is_used in names.items() if is_used]
