import pytest

from pykeen_group.io.addresses import find_likely_duplicates


@pytest.mark.parametrize(
    ("variant", "name"),
    [
        ("UNIVERSITY OF OSLO", "University of Oslo"),
        ("Univ. Oslo", "University of Oslo"),
        ("Universität Wien", "University of Vienna"),
        ("Jiaotong University", "Jiao Tong University"),
        ("Acme Ltd", "Acme"),
        ("University of Kaiserlautern", "University of Kaiserslautern"),
        ("University of Michagan", "University of Michigan"),
        ("MIT", "Massachusetts Institute of Technology"),
        ("Massachusetts Institute of Technology", "MIT"),
    ],
)
def test_variant_is_replaced_by_the_more_frequent_name(variant, name):
    duplicates = find_likely_duplicates({variant: 1, name: 5, "Lund University": 3})
    assert duplicates.to_dict("records") == [{"label": variant, "replace by": name}]


@pytest.mark.parametrize(
    "labels",
    [
        [],
        ["Hebei University", "Hubei University"],
        ["Université Paris 11", "Université Paris 12"],
        ["I1000000001", "I1000000002"],
        ["Ministry of Health (PE)", "Ministry of Health (KE)"],
        ["Michigan State University", "University of Michigan"],
        ["University of Washington", "Washington University"],
        ["USC", "University of Southern California", "University of South Carolina"],
        ["?", "-"],
    ],
)
def test_distinct_names_are_not_suggested(labels):
    duplicates = find_likely_duplicates({label: 10**index for index, label in enumerate(labels)})
    assert list(duplicates.columns) == ["label", "replace by"]
    assert duplicates.empty


def test_all_variants_have_one_replacement():
    duplicates = find_likely_duplicates({"Univ Oslo": 2, "univ oslo": 1, "University of Oslo": 3})
    assert duplicates["replace by"].tolist() == ["University of Oslo"] * 2
