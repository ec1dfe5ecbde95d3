from docdata import get_docdata

from pykeen_group import SimulatedCollaboration, simulate_collaboration
from pykeen_group.datasets import invented_names


def test_the_simulation_is_seeded_and_has_movers_and_large_institutions():
    rows = simulate_collaboration().authorships
    assert rows.equals(simulate_collaboration().authorships)
    assert not rows.equals(simulate_collaboration(random_seed=1).authorships)
    assert rows.groupby("author").institution.nunique().max() == 2
    sizes = rows.groupby("institution").author.nunique()
    assert sizes.max() > 8 * sizes.median()


def test_the_documented_statistics_hold():
    dataset = SimulatedCollaboration()
    sizes = {name: factory.num_triples for name, factory in dataset.factory_dict.items()}
    sizes |= {"triples": sum(sizes.values()), "entities": dataset.num_entities, "relations": dataset.num_relations}
    assert sizes == get_docdata(SimulatedCollaboration)["statistics"]


def test_every_label_has_a_name_and_the_type_is_no_feature():
    network = simulate_collaboration()
    assert network.group_names["I7"] == "Murvamoor Instruments"
    assert set(network.authorships.institution) <= network.group_names.keys()
    assert set(network.authorships.author) <= network.member_names.keys()
    assert network.group_metadata.set_index(["group", "attribute"]).value["I7", "type"] == "company"
    assert set(network.attributes.attribute) == {"country"}


def test_invented_names_are_distinct():
    assert len(set(invented_names.invent_institutions(100_000)[0])) == 100_000
    assert len(set(invented_names.invent_person_names(100_000))) == 100_000
    assert len(set(invented_names.invent_country_names(10_000))) == 10_000
    assert len(set(invented_names.invent_venue_names(10_000))) == 10_000
