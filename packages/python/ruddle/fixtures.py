"""The fixtures, which pytest finds by itself."""

from collections.abc import Iterator

import pytest

from ruddle import Cluster, Server, Settings


@pytest.fixture
def ruddle_settings() -> Settings:
    """Directives for the servers below. Override or parametrize it."""
    return {}


@pytest.fixture
def ruddle_server(ruddle_settings: Settings) -> Iterator[Server]:
    """A fresh server, with the test clock."""
    with Server(ruddle_settings) as server:
        yield server


@pytest.fixture
def ruddle_cluster(ruddle_settings: Settings) -> Iterator[Cluster]:
    """A fresh cluster of three primaries."""
    with Cluster(ruddle_settings) as cluster:
        yield cluster
