import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
async def checker():
    """The real models, with no index. `checker.with_settings(index=...)` shares them."""
    from factstream import Checker

    async with Checker() as loaded:
        yield loaded
