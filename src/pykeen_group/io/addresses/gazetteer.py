"""Tables of geographic names that ISO 3166 lacks, in the notation of :mod:`.vocabulary`."""

#: Comma-separated names of countries, by ISO 3166-1 alpha-2 code.
COUNTRY_NAMES = {
    "AE": "UAE, U Arab Emirates",
    "AT": "Österreich",
    "BA": "Bosnia & Herceg, Bosnia",
    "BE": "Belgique, België",
    "BN": "Brunei",
    "BR": "Brasil",
    "CD": "DR Congo, DRC, RDC, Dem Rep Congo, Democratic Republic Congo, Democratic Republic of Congo, Zaire, "
    "Democratic Republic of the Congo, République démocratique du Congo, Congo (Democratic Republic of the), "
    "Congo (Democratic Republic), Congo (Dem Rep), Congo (Kinshasa)",
    "CF": "Cent Afr Republ",
    "CG": "Republic of Congo, Rep Congo, Congo (Brazzaville)",
    "CH": "Schweiz, Suisse, Svizzera",
    "CI": "Ivory Coast, Cote Ivoire",
    "CN": "Peoples R China, PR China, P R China, PRC, China PR, Peop Rep China, 中国",
    "CV": "Cape Verde",
    "CZ": "Česká republika",
    "DE": "Deutschland, Fed Rep Ger, West Germany, FRG, Allemagne",
    "DK": "Danmark",
    "DO": "Dominican Rep",
    "ES": "España, Espagne",
    "FI": "Suomi",
    "FM": "Micronesia",
    "GB": "UK, England, Scotland, Wales, Northern Ireland, North Ireland, Great Britain",
    "GE": "Rep of Georgia, Republic of Georgia",
    "HK": "Hong Kong SAR, HKSAR, Hong Kong Special Administrative Region",
    "HR": "Hrvatska",
    "HU": "Magyarország",
    "IE": "Republic of Ireland",
    "IT": "Italia, Italie",
    "JP": "日本",
    "KP": "DPRK, Korea (North)",
    "KR": "Korea, Republic of Korea, 대한민국",
    "LY": "Libyan Arab Jamahiriya",
    "MA": "Maroc",
    "MK": "Macedonia",
    "MM": "Burma",
    "MO": "Macau, Macau SAR, Macao SAR",
    "NL": "Nederland",
    "NO": "Norge",
    "PG": "Papua N Guinea",
    "PL": "Polska",
    "PS": "Palestine, Palestinian Territory",
    "RU": "Russia, Россия",
    "SA": "KSA",
    "SE": "Sverige",
    "ST": "Sao Tome & Prin",
    "SZ": "Swaziland",
    "TL": "East Timor",
    "TR": "Turkey",
    "TT": "Trinidad Tobago",
    "TW": "Republic of China, ROC",
    "UA": "Україна",
    "US": "USA, US",
    "VA": "Vatican, Vatican City",
    "XK": "Kosovo, Kosova, Republic of Kosovo",  # A user-assigned code, as in OpenAlex and GeoNames.
}

#: Adjectives of nationality that occur in the names of national institutions.
NATIONALITIES = (
    "american argentine australian austrian brazilian british canadian chinese czech danish dutch egyptian finnish "
    "french german indian indonesian iranian italian japanese korean mexican nigerian norwegian polish russian spanish "
    "swedish swiss turkish ukrainian"
)

#: Territories whose addresses often end in the name of another country, as in "Hong Kong, China".
TERRITORIES = frozenset({"HK", "MO", "TW", "PR"})

#: Cities that identify "Georgia" as the US state.
US_GEORGIA_CITIES = "atlanta athens augusta savannah macon decatur kennesaw statesboro"

#: Local names, adjectival forms and abbreviations of localities, by English name.
EXONYMS = {
    "antwerp": "antwerpen", "athens": "athina", "bangalore": "bengaluru", "basel": "bale", "belgrade": "beograd*",
    "bern": "berne", "brussels": "bruxelles brussel", "bucharest": "bucuresti", "california": "calif",
    "catalonia": "catalunya cataluna", "cologne": "koln koeln", "copenhagen": "kobenhavn*", "florence": "firenze",
    "chennai": "madras", "mumbai": "bombay", "kolkata": "calcutta",
    "gdansk": "gdansk*", "geneva": "geneve genf", "genoa": "genova", "ghent": "gent", "gothenburg": "goteborg*",
    "hannover": "hanover", "helsinki": "helsingin", "krakow": "cracow krakow*", "kyiv": "kiev", "lisbon": "lisboa",
    "lodz": "lodzk*", "milan": "milano", "moscow": "moskva", "munich": "munchen muenchen", "naples": "napoli",
    "nuremberg": "nurnberg nuernberg", "padua": "padova", "pennsylvania": "penn", "poznan": "poznan*",
    "prague": "praha praze", "rome": "roma", "seville": "sevilla", "turin": "torino", "turku": "turun",
    "venice": "venezia", "vienna": "wien", "warsaw": "warszaw*", "wroclaw": "wroclaw*", "zaragoza": "saragossa",
}  # fmt: skip
