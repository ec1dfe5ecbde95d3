"""Word tables for institution names. They list common nouns and adjectives, and no particular institution.

Each table maps a canonical token to its spellings, in lower case and without accents. ``stem*`` matches every word with
that prefix, the longest prefix first. A canonical form of several words expands to several tokens.
"""

#: Nouns that state the type of an organisation.
ORGANIZATION_TYPES = {
    "university": "univ* uni uniw* unver* uinver* unibert* rijksuniv* yliopisto* egyetem* ulikool* sveucilist* "
    "panepist* университет* універси* универзит* πανεπιστημ* جامعة دانشگاه",
    "polytechnic": "polytec* politec* politeh* politek*",
    "college": "coll colleges colegio collegium kolej",
    "hochschule": "hsch fachhoch* hogeschool hogskol* hoegskol* hoyskol*",
    "ecole": "escuela escola scuola szkola",
    "academy": "acad academies academia academie accademia akad* академи*",
    "hospital": "hosp hospitals hospitais hospitalier* hospitalar* hop hopita* osped* osp spital* szpital* hastane* "
    "klinikum kliniken krankenhaus ziekenhuis sjukhus* sykehus* sygehus* sairaala* nemocnic* policlin* infirm* "
    "hopitaux asistencial больниц*",
    "clinic": "clin clinics clinique klinik kliniek",
    "institute": "inst institutes institut* istitut* ist instytut* enstitu* intezet* ustav институт* інститут*",
    "center": "ctr ctrs cent centers centre centres centro centrum zentrum merkez* pusat центр",
    "laboratory": "lab labs laborat* лаборатор*",
    "observatory": "observ observat* osservat*",
    "museum": "museo musee museu muzeum",
    "ministry": "minist* kementerian министерств*",
    "agency": "agcy agence agencia agenzia",
    "council": "consejo conseil consiglio conselho",
    "foundation": "fdn fundac* fondaz* fondation stiftung stichting",
    "organization": "organisation organizac*",
    "association": "assoc asociac* associaz* associac*",
    "society": "sociedad societe gesell*",
    "authority": "author",
    "commission": "commiss commissariat comis*",
    "survey": "",
    "bureau": "bur",
    "trust": "",
    "bank": "banco banque banca",
    "company": "co corp corporation inc incorporat* ltd limited llc gmbh ag plc bv nv spa srl pty pte pvt oy kk kgaa "
    "as aps ltda sarl",
    "university technology": "tu politechni*",
    "university hospital": "universitatsklin* universitaetsklin* uniklinik* universitatsspital universitatsmed* "
    "universitetssjuk* universitetssyk* universitetshosp* chu chru umc",
}

#: Nouns that denote a part of an organisation.
UNIT_TYPES = {
    "department": "dept dep dpt dpto depto depart* depar* dipart* dip dipt abt abteilung afdeling bolum* katedr* "
    "zaklad jurusan кафедр* отдел*",
    "faculty": "fac facult* faculd* facolt* fak fakul* fachbereich wydzial факультет*",
    "school": "sch schools",
    "division": "div divis*",
    "unit": "unite unidad* unita umr",
    "group": "grp groupe grupo gruppo team equipe",
    "section": "sect secc* sezione",
    "program": "programme programa",
    "chair": "lehrstuhl professor* lecturer student candidate dosen",
    "service": "serv services servic* serviz*",
}

#: Adjectives that many unrelated institutions share.
MODIFIERS = {
    "national": "natl nat nacl nazl nation* nacion* nazion* nasional narodow* национальн*",
    "state": "estad* estatal negeri staat* государствен*",
    "federal": "fed federale федеральн*",
    "technology": "tech techn technol* technic* techniq* technis* tecn* tekn* tehn* техническ*",
    "medicine": "med medic* mediz* medyc* medisch* medecine tip медицин*",
    "catholic": "catol* cattol* cathol* kathol* katol*",
    "pontifical": "pontif*",
    "autonomous": "auton*",
    "free": "freie libera",
    "libre": "",
    "vrije": "",
    "general": "gen generale geral allgemein*",
    "central": "centrale",
    "international": "int intl internat* internac*",
    "regional": "reg regionale",
    "municipal": "",
    "provincial": "prov",
    "city": "",
    "royal": "",
    "public": "publ publica",
    "normal": "normale",
    "higher": "super superi*",
    "advanced": "adv avanz*",
    "applied": "appl aplic* appliq* angew*",
    "academic": "academisch*",
    "affiliated": "affil*",
    "graduate": "grad postgrad*",
    "teaching": "",
    "military": "mil milit*",
    "islamic": "islam",
    "first": "1st",
    "second": "2nd",
    "third": "3rd",
    "people": "peoples",
    "children": "childrens child",
    "women": "womens",
    "veteran": "veterans",
    "key": "",
    "government": "govt",
    "community": "",
    "district": "",
    "open": "",
    "maternal": "",
    "all": "",
}

#: Fields of research.
SUBJECTS = {
    "science": "sci scien* cienc* wissensch* bilim* nauk sains наук",
    "research": "res rech recherch* ricerc* invest investig* forsch* pesquis*",
    "engineering": "eng engn engin* ingen* ingegn* engenh*",
    "health": "hlth salud sante saude",
    "agriculture": "agr agri agric*",
    "computer": "comp comput*",
    "information": "inf info inform*",
    "mathematics": "math maths mathem* matem*",
    "physics": "phys physic* physik physique fis fisica",
    "chemistry": "chem chemi* chim chimi* quim*",
    "biology": "biol*",
    "economics": "econ*",
    "electrical": "elect electr* elec",
    "mechanical": "mech mechanic* mechanik mecanic* mecanique",
    "environment": "environ*",
    "management": "manag* mgmt",
    "education": "educ* pedag* egitim",
    "pharmacy": "pharm* farma*",
    "veterinary": "vet veterin*",
    "aeronautics": "aeronaut*",
    "astronautics": "astronaut*",
    "astronomy": "astron astronom*",
    "telecommunication": "telecom*",
    "communication": "commun communic*",
    "cancer": "canc",
    "oncology": "oncol*",
    "clinical": "clinico",
    "disease": "dis diseases",
    "development": "dev",
    "administration": "adm admin*",
    "industry": "ind industr*",
    "molecular": "mol molec*",
    "nuclear": "nucl*",
    "atomic": "atom",
    "materials": "mat mater material*",
    "systems": "syst system sistem*",
    "statistics": "stat statist*",
    "psychology": "psychol*",
    "psychiatry": "psychiat*",
    "surgery": "surg*",
    "pediatrics": "pediat* paediat*",
    "radiology": "radiol*",
    "pathology": "pathol*",
    "neurology": "neurol*",
    "neuroscience": "neurosci*",
    "cardiology": "cardiol*",
    "epidemiology": "epidemiol*",
    "biochemistry": "biochem*",
    "biomedicine": "biomed*",
    "biotechnology": "biotech*",
    "microbiology": "microbiol*",
    "genetics": "genet*",
    "ecology": "ecol ecolog*",
    "geography": "geog*",
    "geology": "geol*",
    "geoscience": "geosci*",
    "petroleum": "petr petrol*",
    "forestry": "forest",
    "dentistry": "dent dental",
    "traditional": "tradit*",
    "tropical": "trop",
    "defense": "def defence",
    "finance": "financ*",
    "architecture": "architect*",
    "visualization": "visuali*",
    "graphics": "graph graphic",
    "social": "soc",
    "arts": "art",
    "studies": "stud study estudios",
    "humanities": "humanit*",
    "anatomy": "anat anatom*",
    "physiology": "physiol*",
    "immunology": "immunol*",
    "dermatology": "dermatol*",
    "nutrition": "nutr*",
    "rehabilitation": "rehab*",
    "mining": "min",
    "transport": "transp transportation",
    "meteorology": "meteorol*",
    "optics": "opt optic*",
    "automation": "automat*",
    "manufacturing": "mfg",
    "sociology": "sociol*",
    "political": "polit politic*",
    "language": "lang languages",
    "history": "hist",
    "resources": "resource",
}
SUBJECTS |= dict.fromkeys(("business", "law", "life", "nursing", "design", "energy", "food", "data", "imaging"), "")

#: Endings of the tokens of other fields, which have lost a final "s".
SUBJECT_SUFFIXES = "logy graphy istry iatry nomy ic ation ence ment ure therapy sophy"

#: Words that are ignored when names are compared, but delimit them.
CONNECTORS = {
    "of": "for de del della delle dell degli dei di da do dos das du des der den fur fuer zu zur am im van voor la "
    "le les los las el studi w v na им имени named after",
    "the": "",
    "at": "in with to",
    "and": "& + und et y e en och og ve dan",
}

#: Distinctive words with several spellings.
SPELLINGS = {
    "saint": "st sankt sint ste sainte",
    "mount": "mt",
    "fort": "ft",
    "memorial": "mem",
    "american": "amer",
    "universal": "",
    "roads": "",
    "united state": "us",
    "2": "ii",
    "3": "iii",
    "prevention": "prevent",
    "standards": "stand",
    "propulsion": "prop",
    "oceanography": "oceanog*",
}

#: Adjectives that make a geographic name part of the name, as in "University of Southern California".
DIRECTIONS = (
    "north south east west northern southern eastern western northeast northwest southeast southwest northeastern "
    "northwestern southeastern southwestern new"
)

#: Words that mark a street, a building or an administrative area other than a city.
STREET_WORDS = (
    "street road rd avenue ave av avda avenida boulevard blvd drive lane way rue via viale piazza calle rua carretera "
    "strasse str ul jl jalan box pobox bp room suite floor hall building bldg campus parkway pkwy highway hwy "
    "republic province prefecture"
)

#: Words with that meaning only at the end of a segment: "Main St", "Minato-ku".
FINAL_STREET_WORDS = "st ct dr ku gu"

#: Suffixes of compound nouns and of names in scripts without spaces, by the canonical token that they imply.
COMPOUND_SUFFIXES = {
    "university": "universitat universitaet universitet universiteit egyetem hochschule 大学 大學 대학교",
    "academy": "科学院 科學院",
    "hospital": "klinikum krankenhaus spital spitalet ziekenhuis gasthuis sjukhuset sykehus 医院 醫院 病院 병원",
    "institute": "institut institutet instituut zentrum centrum anstalt "
    "研究所 研究院 研究機構 中心 センター 연구원 연구소",
    "company": "公司 会社",
    "street": "strasse gasse platz allee straat laan gatan vagen veien singel plein",
    "school": "学院 學院 学部 研究科 学科 系 학과 학부 대학",
}

#: Placeholders that databases write for a missing address.
PLACEHOLDERS = r"n/?a|nan|null|none|unknown|(?:no|unknown) affiliation|unaffiliated|affiliation not .*"

#: Abbreviations without a full stop, which identify the style of Web of Science.
WEB_OF_SCIENCE_ABBREVIATIONS = "Dept Div Inst Ctr Sch Fac Grp Res Natl Hosp Hlth Sci Technol Engn Acad Minist Clin"
