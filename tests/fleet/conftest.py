import pytest
from harness.cluster import Cluster


@pytest.fixture
def new_cluster(machine, team_key, tmp_path):
    return lambda name="cluster", **settings: Cluster.static(machine, tmp_path / name, **settings)
