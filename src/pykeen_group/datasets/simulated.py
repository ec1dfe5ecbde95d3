"""A simulated network of researchers and institutions, of any size."""

import numpy as np
import pandas as pd
from docdata import parse_docdata

from ..errors import InputError
from ..io.network import Network
from .group_dataset import GroupDataset
from .invented_names import invent_country_names, invent_institutions, invent_person_names, invent_venue_names

_FIRST_YEAR = 2010
_MOVING_FRACTION = 0.25
_MAX_COAUTHORS = 4
#: The probabilities that a co-author is a colleague, at a partner institution, in the same country, or anywhere.
_COAUTHOR_PROBABILITIES = (0.45, 0.25, 0.2, 0.1)


def simulate_collaboration(
    *,
    num_researchers: int = 300,
    num_institutions: int = 50,
    num_papers: int = 400,
    num_countries: int = 5,
    num_venues: int = 6,
    num_years: int = 12,
    random_seed: int = 0,
) -> Network:
    """Simulate authorships, with invented names, and a country and a type for each institution.

    Institutions have Zipf-distributed sizes, and a quarter of the researchers move once. A paper's first author finds
    co-authors among colleagues, at a few partner institutions, in the same country, and anywhere. Labels are
    ``I7`` for an institution and ``R12`` for a researcher. The type has no effect on the links, so it is in
    ``group_metadata`` and is not a feature.
    """
    if min(num_researchers, num_institutions, num_papers, num_countries, num_venues, num_years) < 1:
        raise InputError("Every size of a simulated network must be at least 1.")
    if num_researchers < num_institutions:
        raise InputError(f"{num_institutions} institutions need at least as many researchers, not {num_researchers}.")
    rng = np.random.default_rng(random_seed)
    country = _sample_zipf(rng, num_countries, num_institutions)
    first_affiliation = np.concatenate(
        [np.arange(num_institutions), _sample_zipf(rng, num_institutions, num_researchers - num_institutions)]
    )
    is_mover = rng.random(num_researchers) < _MOVING_FRACTION
    researcher_country = country[first_affiliation]
    destination = first_affiliation[_sample_matching(rng, researcher_country, researcher_country)]
    second_affiliation = np.where(is_mover, destination, first_affiliation)
    move_year = rng.integers(num_years, size=num_researchers)
    partners = rng.choice(first_affiliation, size=(num_institutions, 3))

    year = rng.integers(num_years, size=num_papers)
    activity = rng.lognormal(sigma=0.7, size=num_researchers)
    lead = rng.choice(num_researchers, size=num_papers, p=activity / activity.sum())
    lead_institution = np.where(year >= move_year[lead], second_affiliation[lead], first_affiliation[lead])
    venue = (lead_institution + _sample_zipf(rng, num_venues, num_papers)) % num_venues

    # Co-authors come from an institution's first members, so those who moved keep their earlier co-authors.
    coauthor_paper = np.repeat(np.arange(num_papers), rng.binomial(_MAX_COAUTHORS, 0.45, size=num_papers))
    host = lead_institution[coauthor_paper]
    choices = [
        _sample_matching(rng, first_affiliation, host),
        _sample_matching(rng, first_affiliation, partners[host, rng.integers(partners.shape[1], size=len(host))]),
        _sample_matching(rng, researcher_country, country[host]),
        rng.integers(num_researchers, size=len(coauthor_paper)),
    ]
    coauthor = np.choose(rng.choice(len(choices), size=len(coauthor_paper), p=_COAUTHOR_PROBABILITIES), choices)

    paper = np.concatenate([np.arange(num_papers), coauthor_paper])
    author = np.concatenate([lead, coauthor])
    institution = np.where(year[paper] >= move_year[author], second_affiliation[author], first_affiliation[author])
    institution_labels = _format_labels("I", num_institutions)
    researcher_labels = _format_labels("R", num_researchers)
    authorships = {
        "paper": _format_labels("P", num_papers)[paper],
        "year": _FIRST_YEAR + year[paper],
        "venue": _sort_like_numerals(invent_venue_names(num_venues))[venue[paper]],
        "author": researcher_labels[author],
        "institution": institution_labels[institution],
    }
    institution_names, institution_types = invent_institutions(num_institutions)
    countries = _sort_like_numerals(invent_country_names(num_countries))[country]
    details = pd.DataFrame({"group": institution_labels, "country": countries, "type": institution_types})
    metadata = details.melt(id_vars="group", var_name="attribute")
    return Network(
        authorships=pd.DataFrame(authorships).drop_duplicates(ignore_index=True),
        attributes=metadata[metadata["attribute"] == "country"],
        group_metadata=metadata,
        group_names=dict(zip(institution_labels.tolist(), institution_names, strict=True)),
        member_names=dict(zip(researcher_labels.tolist(), invent_person_names(num_researchers), strict=True)),
    )


@parse_docdata
class SimulatedCollaboration(GroupDataset):
    """A seeded, simulated network of researchers and institutions, which needs no download.

    Further keyword arguments, such as ``num_researchers`` and ``random_seed``, go to :func:`simulate_collaboration`.

    ---
    name: Simulated collaboration
    statistics:
        entities: 585
        relations: 5
        training: 3101
        testing: 136
        validation: 120
        triples: 3357
    """

    def __init__(
        self,
        *,
        train_until: int | None = None,
        valid_until: int | None = None,
        create_inverse_triples: bool = False,
        **kwargs: int,
    ) -> None:
        super().__init__(
            simulate_collaboration(**kwargs),
            train_until=train_until,
            valid_until=valid_until,
            create_inverse_triples=create_inverse_triples,
        )


def _sample_zipf(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Sample ``size`` indices below ``count``, with probabilities proportional to ``1 / (index + 1)``."""
    weights = 1 / np.arange(1, count + 1)
    return rng.choice(count, size=size, p=weights / weights.sum())


def _sample_matching(rng: np.random.Generator, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each of ``targets``, shape ``(m,)``, sample an index at which ``values``, shape ``(n,)``, equals it."""
    counts = np.bincount(values)
    starts = counts.cumsum() - counts
    return np.argsort(values, kind="stable")[starts[targets] + rng.integers(counts[targets])]


def _format_labels(prefix: str, count: int) -> pd.api.extensions.ExtensionArray:
    return (prefix + pd.Series(range(count)).astype("str")).array


def _sort_like_numerals(names: list[str]) -> pd.api.extensions.ExtensionArray:
    """Order ``names`` as their indices sort as text, so that entity ids, which follow labels, ignore the names."""
    return pd.array(sorted(names), dtype="str")[_format_labels("", len(names)).argsort().argsort()]
