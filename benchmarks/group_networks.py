"""The networks of groups that the forecast benchmarks use. PYKEEN_GROUP_DATA names the directory of the real ones."""

import os
from pathlib import Path

from pykeen_group import GroupDataset, read_authorships, read_links, simulate_collaboration

#: The last training year and the last validation year. A network without dates is split at random.
SPLIT_YEARS = {"management": (2021, 2023), "emf": (2021, 2023), "vis": (2017, 2019), "horizon2020": (2018, 2019)}


def load_network(name):
    if name == "simulated-100k":
        sizes = {"num_institutions": 100_000, "num_researchers": 500_000, "num_papers": 600_000, "num_countries": 150}
        return simulate_collaboration(**sizes)
    directory = Path(os.environ["PYKEEN_GROUP_DATA"], name.removesuffix("-nested"))
    if name == "horizon2020":
        columns = {"paper": "project", "year": "start_date", "institution": "organisation"}
        groups = directory / "organisations.csv.gz"
        return read_authorships(directory / "participations.csv.gz", columns=columns, groups=groups)
    if name in SPLIT_YEARS:
        return read_authorships(directory / "authorships.csv.gz", groups=directory / "institutions.csv.gz")
    members = "members-nested.csv.gz" if name.endswith("-nested") else "members.csv.gz"
    return read_links(directory / "links.csv.gz", directory / members, directed=name == "email-eu-core")


def split_network(name, network):
    train_until, valid_until = SPLIT_YEARS.get(name, (None, None))
    return GroupDataset(network, train_until=train_until, valid_until=valid_until)
