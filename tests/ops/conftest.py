import os
import shutil

import pytest

from factstream.evidence.build import build_index
from factstream_schemas import Passage


@pytest.fixture(scope="session")
async def index(real_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    await build_index(folder, [Passage(id="mars", text="Mars has two moons.")], real_embedder)
    return folder


@pytest.fixture(scope="session")
def program():
    def find(name):
        if path := shutil.which(name):
            return path
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        return refuse(f"{name} is not installed; .ci/run shows how")

    return find
