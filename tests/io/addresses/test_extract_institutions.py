import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.addresses import compute_pairwise_scores
from pykeen_group import extract_institutions
from pykeen_group.io.addresses import extract_countries, find_likely_duplicates

# Each list holds the addresses of one institution. All are passed as one batch.
INSTITUTIONS = [
    ["University Hospital, Dept of Surgery, Basel, Switzerland", "Universitätsspital Basel", "Univ Basel Hosp"],
    ["University Hospital, Dept of Surgery, Linköping, Sweden"],
    ["University Hospital"],
    ["Northeastern Univ, Coll Engn, Shenyang 110819, Liaoning, Peoples R China", "Northeastern University, Shenyang"],
    ["Northeastern University, Boston, MA 02115, USA. Electronic address: name@example.org."],
    ["Washington Univ, Sch Med, St Louis, MO 63110 USA", "Washington University in St. Louis"],
    ["Univ Washington, Seattle, WA 98195 USA", "University of Washington", "U. of Washington, Seattle"],
    ["Miami Univ, Oxford, OH 45056 USA"],
    ["Univ Miami, Coral Gables, FL USA", "University of Miami Miller School of Medicine, Miami, Florida"],
    ["University of California, Davis, CA", "Univ Calif Davis, Davis, CA 95616 USA", "UC Davis"],
    ["University of California San Diego, La Jolla, CA", "University of California, La Jolla, CA", "UCSD"],
    ["University of San Diego, San Diego, CA"],
    ["University of Texas at Dallas", "University of Texas, Dallas, TX"],
    ["University of Texas Southwestern Medical School, Dallas, TX"],
    ["Indian Institute of Technology Delhi, New Delhi, India", "Indian Inst Technol, New Delhi 110016, India"],
    ["Indian Institute of Technology, Kanpur, India", "IIT Kanpur"],
    ["St. Mary's Hospital, London, UK", "St Marys Hosp, London, England"],
    ["St Mary's Hospital, Manchester, UK"],
    ["National Cancer Institute, Bethesda, MD", "Natl Canc Inst, Rockville, MD USA", "NCI, Bethesda, MD 20892 USA"],
    ["National Cancer Institute, Cairo, Egypt"],
    [
        "Chinese Acad Sci, Inst Phys, Beijing, Peoples R China",
        "Institute of Optics, Chinese Academy of Sciences, Hefei",
    ],
    ["University of Chinese Academy of Sciences, Beijing"],
    ["Burdwan Medical College and Hospital, India"],
    ["Stanley Medical College, Hospital and Research Centre, India"],
    ["Hospital Universitario La Paz, Madrid, España", "La Paz University Hospital, Madrid, Spain"],
    ["CHU de Nantes, France", "Centre Hospitalier Universitaire de Nantes", "Nantes University Hospital"],
    ["Universidad Complutense de Madrid", "Facultad de Medicina, Universidad Complutense, Madrid, Spain"],
    ["Universidad Autónoma de Madrid (UAM), Spain", "Autonomous University of Madrid", "UAM, Madrid, Spain"],
    ["Faculdade de Medicina da Universidade de São Paulo, SP, Brasil", "University of S&#x00E3;o Paulo"],
    ["Università degli Studi di Milano, Italia", "UNIV MILAN, DEPT PHYS, MILAN, ITALY"],
    ["Università degli Studi di Milano-Bicocca"],
    ["Politecnico di Milano", "Polytechnic University of Milan"],
    ["TU Wien", "Technische Universität Wien, Österreich", "Vienna Univ. of Technol."],
    ["Institut für Physik der Universität Wien", "Department of PhysicsUniversity of Vienna"],
    ["Friedrich-Schiller-Universität Jena", "University of Jena, Germany"],
    ["Université Libre de Bruxelles"],
    ["Vrije Universiteit Brussel"],
    ["Uniwersytet Warszawski, Wydział Fizyki", "Warsaw Univ, Warsaw, Poland"],
    ["Politechnika Warszawska", "Warsaw University of Technology"],
    ["Lunds universitet", "† Lund University, Sweden"],
    ["Ankara Üniversitesi Tıp Fakültesi, Türkiye", "Ankara University Faculty of Medicine"],  # noqa: RUF001
    ["Fakultas Ilmu Sosial Universitas Negeri Malang", "State University of Malang, Indonesia"],
    ["Universitas Negeri Padang"],
    ["北京大学物理学院, 北京 100871", "北京大学"],
    ["東京大学大学院工学系研究科", "国立大学法人東京大学"],
    ["서울대학교 의과대학", "서울대학교"],
    ["Shanghai Jiao Tong University", "Shanghai Jiaotong University China"],
    ["Nanjing University, China", "Nanjing University Medical School"],
    ["Nanjing University of Chinese Medicine", "Affiliated Hospital of Nanjing University of Chinese Medicine"],
    ["Chinese Univ Hong Kong, Shatin, Hong Kong, Peoples R China", "The Chinese University of Hong Kong"],
    ["University of Hong Kong"],
    ["Yale University, New Haven, CT", "Yale Law School", "Yale University and Brill Laboratories"],
    ["Georgia Institute of Technology", "Georgia Tech, Atlanta, GA"],
    ["Los Alamos National Laboratory", "Los Alamos, National Lab, USA"],
    ["Norvex, Inc., Groton, CT", "Oncology Research, Norvex, Groton, CT, USA", "Norvex Global Development, USA"],
    ["São Paulo State University (UNESP), Rio Claro", "Universidade Estadual Paulista (UNESP), Rio Claro"],
    ["Universidad de Chile. Santiago, Chile", "University of Chile"],
    [
        "Universidade Federal de Santa Catarina, Florianópolis, SC",
        "Univ Fed Santa Catarina, Florianopolis, SC, Brazil",
        "Federal University of Santa Catarina, Florianópolis, Brazil",
    ],
    ["Southeast University, Nanjing, China"],
    ["Southeast University, Dhaka"],
    ["University of Kent", "Department of Religion University of Kent Canterbury UK"],
    ["Talvia, Inc., Groton, CT"],
    ["Talvia College of Medicine, Bronx, NY"],
    ["University of Maryland, College Park, MD", "Univ. of Maryland College Park"],
    ["University of Maryland, Baltimore, MD", "University of Maryland School of Medicine, Baltimore, MD, USA"],
    ["Leiden University Medical Center, Netherlands", "Leiden UMC", "University Hospital Leiden"],
    ["Leiden University, Netherlands", "Leiden UMC, Leiden University", "Clinical Pharmacology University of Leiden"],
    ["Universidad de Valladolid", "Servicio de Cirugía. Universidad de Valladolid. España"],
    ["Hospital Clínico Universitario de Valladolid"],
    ["Fudan University", "Huashan Hospital Affiliated to Fudan University", "grid.8547.eFudan University"],
    ["University of Tokyo, Japan", "The University of Tokyo 7-3-1 Hongo"],
    ["Humboldt-Universität zu Berlin"],
    ["Arvik Klinikum", "Arvik Klinikum, a member of Humboldt-Universität zu Berlin, Berlin, Germany"],
    ["Ospedale San Martino", "IRCCS Ospedale San Martino, Genova (GE), Italy"],
    ["University of Macau, Taipa, Macau", "University of Macau, Macau SAR, China", "University of Macau, China"],
    ["Western Kentucky University, Bowling Green, KY"],
    ["Kentucky University, Bowling Green, KY"],
]
ADDRESSES = [address for addresses in INSTITUTIONS for address in addresses]


@pytest.fixture(scope="module")
def names():
    return dict(zip(ADDRESSES, extract_institutions(ADDRESSES), strict=True))


@pytest.mark.parametrize("addresses", INSTITUTIONS, ids=lambda addresses: addresses[0][:40])
def test_name_is_shared_by_exactly_the_variants(names, addresses):
    name = names[addresses[0]]
    assert name is not None
    assert [address for address in ADDRESSES if names[address] == name] == addresses


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("Dept. of Physics, The University of Leeds, Leeds LS2 9JT, UK", "University of Leeds"),
        ("School of Computing University of Leeds UK", "University of Leeds"),
        ("University Hospital, Basel, Switzerland", "University Hospital, Basel"),
        ("University Hospital, 4031 Basel, Switzerland", "University Hospital, Basel"),
        ("Seton Hall University, 200 University Avenue, NJ", "Seton Hall University"),
        ("RIKEN, Brain Sci Inst, Wako, Saitama 3510198, Japan", "RIKEN"),
        ("Department of Safety, AstraZeneca, Mölndal, Sweden", "AstraZeneca"),
        ("Department of Entomology Cornell University Ithaca New York", "Cornell University"),
        ("Dept. of Physics National Cheng Kung University Tainan Taiwan", "National Cheng Kung University"),
        ("Department of Surgery Massachusetts General Hospital Boston MA USA", "Massachusetts General Hospital"),
        ("Hôpital Saint-Éloi, 47 boulevard de l'Hôpital, 75013 Paris", "Hôpital Saint-Éloi, Paris"),
        ("Research Lab, Arvik Devices (Norway), Arvik, Norway", "Arvik Devices"),
        ("Arvik Devices AS, Research Lab, Arvik, Norway.", "Arvik Devices AS"),
        ("Universiti Sains Malaysia", "Universiti Sains Malaysia"),
        ("Los Alamos National Laboratory", "Los Alamos National Laboratory"),
        ("Department of Physics", "Department of Physics"),
        ("Surgery, Arvik HealthCare, Melbourne, Australia", "Arvik HealthCare"),
        ("Arvik Foundation, c/o Main Library, Co. Dublin, Ireland", "Arvik Foundation"),
        ("Arvik Institut, Universitätsstraße 6, Zürich", "Arvik Institut"),
    ],
)
def test_name_is_readable(address, expected):
    assert extract_institutions([address]) == [expected]


@pytest.mark.parametrize(
    "template",
    [
        "Indian Institute of Management, {}, India",
        "Russian Institute of Agriculture, {}, Russia",
        "California State University, {}, CA",
        "Arvik Branch, Talvia University, {}, Iran",
    ],
)
def test_campuses_are_separated_by_city(template):
    names = extract_institutions([template.format(city) for city in ("Norvik", "Selby", "Norvik 12345")])
    assert names[0] == names[2] != names[1]


def test_state_university_with_a_dominant_city_is_one_institution():
    addresses = [f"Ohio State University, Columbus, OH {43210 + index}" for index in range(4)]
    assert set(extract_institutions([*addresses, "Ohio State University, Wooster, OH"])) == {"Ohio State University"}


def test_rare_spelling_does_not_name_an_institution():
    addresses = [f"Department of Unit{index}, University of Iowa, Iowa City, IA" for index in range(30)]
    addresses.append("University of Iowa Carver, College of Medicine, Iowa City, IA")
    assert extract_institutions(addresses)[0] == "University of Iowa, Iowa City"


def test_dominant_country_is_not_stated():
    addresses = [f"Department of Unit{index}, University of Calgary, Canada" for index in range(30)]
    names = extract_institutions([*addresses, "University of Calgary, USA"])
    assert names[-2:] == ["University of Calgary", "University of Calgary (US)"]


def test_equal_names_in_two_countries_state_the_country():
    addresses = ["Ministry of Health, Lima, Peru", "Ministry of Health, Kenya", "Ministry of Health"]
    assert extract_institutions(addresses) == ["Ministry of Health (PE)", "Ministry of Health (KE)", addresses[2]]


@pytest.mark.parametrize(
    "address", ["", "  ", ", ;", "N/A", "name@example.org", "Paris, France", "12 Mill Road, 90210"]
)
def test_address_without_a_name_is_none(address):
    assert extract_institutions([address]) == [None]


def test_ambiguous_acronym_is_not_expanded():
    addresses = ["University of Southern California, USA", "University of South Carolina, USA", "USC, USA"]
    assert extract_institutions(addresses)[2] == "USC"


@pytest.mark.parametrize("seed", range(3))
def test_result_is_independent_of_order_and_repeats(names, seed):
    generator = random.Random(seed)
    addresses = ADDRESSES + generator.choices(ADDRESSES, k=200)
    generator.shuffle(addresses)
    assert extract_institutions(iter(addresses)) == [names[address] for address in addresses]


WORDS = st.sampled_from(sorted({word for address in ADDRESSES for word in address.split()} | set(",;(&-")))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text() | st.lists(WORDS, max_size=8).map(" ".join), max_size=8))
def test_any_text_gets_a_name_or_none(addresses):
    names = extract_institutions(addresses)
    assert "" not in names
    assert extract_institutions(addresses[::-1]) == names[::-1]
    assert len(names) == len(extract_countries(addresses)) == len(addresses)
    assert set(find_likely_duplicates(dict.fromkeys(addresses, 1))["label"]) <= set(addresses)


def test_scores_on_real_addresses(data_directory):
    table = pd.read_csv(data_directory / "affiliations" / "vis.csv.gz", dtype=str, keep_default_na=False)
    precision, _, f1 = compute_pairwise_scores(table.institution, extract_institutions(table.affiliation))
    assert precision >= 0.88
    assert f1 >= 0.80
