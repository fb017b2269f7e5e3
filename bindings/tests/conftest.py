from pathlib import Path

import pytest


@pytest.fixture
def no_network():
    """A real agent may reach nothing but the mock."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "run this through bindings/test, which leaves it only loopback"
