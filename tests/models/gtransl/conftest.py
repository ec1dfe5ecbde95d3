import numpy as np
import pandas as pd
import pytest

from pykeen_group import Network, simulate_collaboration
from support.examples import build_whole_graph


@pytest.fixture(scope="session")
def network():
    return simulate_collaboration()


@pytest.fixture(scope="session")
def factory(network):
    return build_whole_graph(network)


@pytest.fixture(scope="session", params=[False, True], ids=["undirected", "directed"])
def undated_factory(request):
    """Sixty people in twenty groups, a few of them in two."""
    pairs = np.random.default_rng(0).integers(60, size=(90, 2))
    links = pd.DataFrame(pairs, columns=["source", "target"]).map("p{}".format)
    memberships = [(f"p{i}", f"g{i % 20}") for i in range(60)] + [(f"p{i}", f"g{i + 1}") for i in range(8)]
    members = pd.DataFrame(memberships, columns=["member", "group"])
    return build_whole_graph(Network(links=links, members=members, directed=request.param))
