from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pykeen_group import GroupDataset, simulate_collaboration
from pykeen_group.datasets.years import find_complete_years, find_last_complete_year

STEADY = dict(zip(range(2016, 2022), [115, 114, 127, 129, 157, 170], strict=True))


def add_papers(network, *years):
    rows = [(f"stray{year}", year, f"R{index}", f"I{index}") for year in years for index in range(2)]
    strays = pd.DataFrame(rows, columns=["paper", "year", "author", "institution"])
    return replace(network, authorships=pd.concat([network.authorships, strays]))


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {2022: 1},
        {2023: 1},
        {2031: 1},
        {2022: 100},
        {2022: 90, 2023: 12},
        {2022: 2, 2023: 1, 2031: 3},
        {1901: 1, 1970: 2},
        {1901: 1, 2022: 40},
    ],
)
def test_stray_and_incomplete_years_are_dropped(extra):
    assert find_complete_years(pd.Series(STEADY | extra).sort_index()).to_dict() == STEADY


@pytest.mark.parametrize("counts", [[20, 40, 80, 160, 100], [130, 170, 220, 290, 180]])
def test_an_incomplete_year_of_a_growing_field_is_dropped(counts):
    assert find_complete_years(pd.Series(counts, index=range(2020, 2025))).tolist() == counts[:-1]


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param([5], id="one year"),
        pytest.param([300, 200], id="two years"),
        pytest.param([4, 3, 1], id="tiny"),
        pytest.param([1000, 650, 420, 270, 170], id="decline"),
        pytest.param([10, 30, 90, 270], id="growth"),
        pytest.param([200, 40, 200, 40, 200, 40], id="biennial"),
        pytest.param([100, 100, 400, 100], id="spike"),
        pytest.param([200, 200, 200, 80, 80, 80], id="level shift"),
    ],
)
@pytest.mark.parametrize("step", [1, 5])
def test_complete_histories_are_kept(counts, step):
    assert find_complete_years(pd.Series(counts, index=2000 + step * np.arange(len(counts)))).tolist() == counts


@pytest.mark.parametrize("mean", [3, 30, 3000])
def test_poisson_noise_is_not_an_incomplete_year(mean):
    histories = 1 + np.random.default_rng(0).poisson(mean, size=(200, 10))
    assert sum(find_complete_years(pd.Series(counts)).index[-1] < 9 for counts in histories) <= 1


@pytest.mark.parametrize("counts", [{2019: 2, 2020: 3, 2021: 2}, {2020: 40, 2021: 50}, {2021: 500}])
def test_a_distant_stray_is_dropped_from_a_short_history(counts):
    assert find_complete_years(pd.Series(counts | {2031: 1})).to_dict() == counts


@pytest.mark.parametrize("years", [[2017], [2031], [2017, 2018, 2031], [1950]])
def test_stray_years_do_not_move_the_split(years, caplog):
    network = simulate_collaboration(num_years=7)
    expected = GroupDataset(network)
    assert not caplog.text
    dataset = GroupDataset(add_papers(network, *years))
    assert (dataset.train_until, dataset.valid_until, dataset.until) == (2014, 2015, 2016)
    assert dataset.testing.num_triples == expected.testing.num_triples
    assert ("after 2016 is not used" in caplog.text) == (years != [1950])


def test_until_overrides_the_detection(caplog):
    network = add_papers(simulate_collaboration(), 2022)
    assert [find_last_complete_year(network, until) for until in (2015, 2022, 2099)] == [2015, 2022, 2022]
    dataset = GroupDataset(network, until=2015)
    assert set(dataset.testing.get_edges("collaborates_with").years) == {2015}
    assert not caplog.text


@pytest.mark.parametrize("name", ["vis", "management", "emf"])
def test_every_prefix_of_a_complete_real_history_is_kept(data_directory, name):
    counts = pd.read_csv(data_directory / name / "authorships.csv.gz").groupby("year")["paper"].nunique()
    for year in counts.index:
        assert find_complete_years(counts.loc[:year]).equals(counts.loc[:year])


def test_horizon2020_is_complete_until_2020(data_directory):
    projects = pd.read_csv(data_directory / "horizon2020/participations.csv.gz").drop_duplicates("project").dropna()
    counts = projects["start_date"].str[:4].astype(int).value_counts().sort_index()
    assert find_complete_years(counts).index[-1] == 2020
