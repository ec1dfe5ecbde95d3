"""Build, train for an epoch and evaluate on a simulated graph."""

import numpy as np
import torch
from pykeen.models import model_resolver
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import resolve_device
from timing import DIMENSION, read_clock

from pykeen_group import IndexedEvaluator, SharedNegativesTrainingLoop

MEMBER_OF = 0
LINKS_TO = 1
NUM_RELATIONS = 20


def simulate_triples(num_triples):
    """Draw triples over a tenth as many entities, a tenth of them groups. One group and one hub hold a tenth each."""
    rng = np.random.default_rng(0)
    size, num_groups = num_triples // 10, num_triples // 100

    def stack_triples(heads, relations, tails):
        return np.stack(np.broadcast_arrays(heads, relations, tails), axis=1)

    people = np.arange(num_groups, size)
    home = rng.integers(num_groups, size=len(people))
    home[:num_groups], home[num_groups : 2 * num_groups] = np.arange(num_groups), 0
    parts = [
        stack_triples(people, MEMBER_OF, home),
        stack_triples(people[0], LINKS_TO, rng.choice(people, num_groups, replace=False)),
        stack_triples(rng.integers(num_groups, size=size), LINKS_TO, rng.integers(num_groups, size=size)),
        stack_triples(rng.choice(people, 3 * size), LINKS_TO, rng.choice(people, 3 * size)),
    ]
    rest = num_triples - sum(map(len, parts))
    parts.append(
        stack_triples(rng.choice(people, rest), rng.integers(2, NUM_RELATIONS, size=rest), rng.choice(people, rest))
    )
    return torch.from_numpy(np.concatenate(parts)), size


def measure_stages(name, num_triples):
    """Return the seconds of each stage."""
    triples, size = simulate_triples(num_triples)
    factory = CoreTriplesFactory(triples, size, NUM_RELATIONS, create_inverse_triples=name == "TransL")
    options = {
        "TransL": {"loss": "crossentropy"},
        "GTransA": {"member_relation": MEMBER_OF, "target_relation": LINKS_TO},
    }
    times = [read_clock()]
    model = model_resolver.make(
        name, triples_factory=factory, embedding_dim=DIMENSION, sparse=True, random_seed=0, **options[name]
    ).to(resolve_device())
    times.append(read_clock())
    SharedNegativesTrainingLoop(model=model, triples_factory=factory, optimizer="adagrad").train(
        factory, use_tqdm=False
    )
    times.append(read_clock())
    IndexedEvaluator().evaluate(
        model, triples[:: num_triples // 10_000], additional_filter_triples=triples, use_tqdm=False
    )
    times.append(read_clock())
    return dict(zip(("build", "epoch", "evaluation"), np.diff(times).tolist(), strict=True))
