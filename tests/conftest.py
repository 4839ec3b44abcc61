import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def junit_schema():
    import xmlschema

    file = Path(__file__).parents[2] / "shared/junit-10.xsd"
    if not file.exists() and not os.environ.get("CI"):
        pytest.skip("Jenkins's junit-10.xsd is not in ../shared")
    return xmlschema.XMLSchema(file)


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
