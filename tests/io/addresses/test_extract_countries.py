import pycountry
import pytest

from pykeen_group.io.addresses import extract_countries


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("Fudan Univ, Shanghai 200433, Peoples R China.", "CN"),
        ("Tsinghua University, Beijing P.R.China", "CN"),
        ("Univ Leeds, Leeds LS2 9JT, W Yorkshire, England", "GB"),
        ("Queens Univ, Belfast, North Ireland", "GB"),
        ("Stanford Univ, Stanford, CA 94305 USA", "US"),
        ("Acme Inc., Boulder, CO 80309", "US"),
        ("Acme Inc., Santa Fe, New Mexico", "US"),
        ("Acme Inc., Lebanon, NH, U.S.A.", "US"),
        ("Emory University, Atlanta, Georgia", "US"),
        ("Ilia State University, Tbilisi, Georgia", "GE"),
        ("Curtin University, Perth, WA, Australia", "AU"),
        ("Monash Univ, Clayton, Vic 3800", "AU"),
        ("York University, Toronto, ON", "CA"),
        ("Delft Univ Technol, NL-2600 GA Delft, Netherlands", "NL"),
        ("Lingnan University, Hong Kong, China", "HK"),
        ("Yonsei University, Seoul, Korea, Republic of", "KR"),
        ("Universität Bonn, Deutschland", "DE"),
        ("Ege University, Izmir, Turkey. Electronic address: name@example.org.", "TR"),
        ("Ege University, Izmir, Türkiye name@example.org", "TR"),
        ("University of Oslo, Norway; Lund University, Sweden", "NO"),
        ("Lund University, Lund, Sweden; Department of Ecology, Lausanne, Switzerland", "SE"),
        ("Duke University, Durham, NC (B.M.G., W.F.)", "US"),
        ("Wuhan University, China P.R.", "CN"),
        ("University of Prishtina, Pristina, Kosovo", "XK"),
        ("Univ Kinshasa, Kinshasa, DEM REP CONGO", "CD"),
        ("Université de Kinshasa, Congo, Democratic Republic of the", "CD"),
        ("Université Marien Ngouabi, Brazzaville, Congo", "CG"),
        ("United Kingdom", "GB"),
        ("Paris, France", "FR"),
        ("University of New England", None),
        ("", None),
    ],
)
def test_country(address, expected):
    assert extract_countries([address]) == [expected]


@pytest.mark.parametrize("field", ["name", "common_name", "official_name"])
@pytest.mark.parametrize("prefix", ["", "Acme Inc, Arvik, "])
def test_every_iso_name(field, prefix):
    expected = {
        prefix + getattr(country, field): country.alpha_2 for country in pycountry.countries if hasattr(country, field)
    }
    assert extract_countries(expected) == list(expected.values())
