"""Which columns tell a person's sex, marital status, race, religion, nationality or disability."""

import re
import unicodedata
from dataclasses import dataclass

import pandas as pd

from riskgraph.intake.tables import kind_of

# Words that add nothing to what a column's name says.
FILLER = re.compile(
    r"\b(is|has|flag|flg|ind|indicator|dummy|yn|code|cd|status|type|of|co|main|primary|applicant|"
    r"app|borrower|client|customer|cust|person|owner|holder|\d+)\b"
)
# A column with more categories than this is not read for its values.
MOST_CATEGORIES = 300


@dataclass(frozen=True)
class Signs:
    """Patterns, over `words`, by which an attribute is recognised.

    Attributes
    ----------
    name
        Tells the attribute anywhere in a column's name.
    whole_name
        Has other meanings too, so it counts only with nothing but `FILLER` beside it.
    value
        Tells it anywhere in a category.
    whole_value
        A whole category that has other meanings too.
    """

    name: str
    whole_name: str
    value: str
    whole_value: str = "(?!)"


SIGNS = {
    "sex": Signs(
        r"gender|\b(applicant|borrower|client|customer|cust|person)?sex[eo]?\b|\bsexual|pregnan|"
        r"\b(is)?(fe)?males?\b|\bwom[ae]n\b|\b(geschlecht|geslacht|sesso|genero|plec|pohlavi|"
        r"cinsiyet|kelamin|sukupuoli|salutation|honorific|пол)\b|性别|性別|성별",
        r"man|men|gndr|kon|kjonn",
        r"\b((fe)?male|wom[ae]n|mrs?|miss|mujer|hombre|femme|homme|frau|herr|mannlich|weiblich|"
        r"masculin[oe]?|fem[ei]nin[oe]?|maschio|femmina|мужскои|женскии)\b|^(男|女)性?$",
        r"m|f|man|men|ms|м|ж",
    ),
    "marital status": Signs(
        r"marital|\b(un|is)?married\b|\bmarriage|\bdivorced?\b|\bwidow|\b(civil|family|personal|"
        r"relationship|mar) ?stat(us|e)?\b|\b(e?stado|etat|stato) ?civile?\b|familienstand|"
        r"matrimon|burgerlijke|cywilny|семеиное|婚姻",
        r"single|spouse|separated|cohabit\w*|husband|wife",
        r"\b((un)?married|divorced|widow(ed|er)?|cohabit\w*|husband|wife|civil (marriage|union)|"
        r"casad[oa]|solter[oa]|solteir[oa]|viud[oa]|ledig|verheiratet|geschieden|celibataire|"
        r"mariee?|coniugat[oa]|женат|замужем)\b|已婚|未婚",
        r"single|separated|partner(ed)?",
    ),
    "race or ethnicity": Signs(
        r"\b(race|racial|raza|raca|caste|tribe|afam|latin[oax]|caucasian|indigenous|aboriginal)\b|"
        r"ethni|\betni|hispanic|african american|skin colou?r|民族",
        r"((pct|percent|share) )?(black|white|non ?white|asian|minority|roma)( (pct|share))?",
        r"\b(caucasian|african american|black (or )?(african|caribbean|british)|hispanic|"
        r"latin[oax]|asian|(native|indian) american|american indian|pacific islander|aboriginal|"
        r"indigenous|maori|parda)\b",
        r"black|white|non ?white|mixed|coloured|indian",
    ),
    "religion": Signs(
        r"religi|konfession|\b(muslim|christian|hindu|jewish|catholic|protestant|agama)\b|宗教",
        r"faith|creed",
        r"\b(christian(ity)?|muslim|islam|hindu(ism)?|buddhis[mt]|jewish|judaism|catholic|"
        r"protestant|orthodox|sikh(ism)?|atheist|agnostic|no religion)\b",
    ),
    "nationality": Signs(
        r"nationalit|nacionalidad|nazionalit|staatsangeh|(?<!senior )(?<!senior)citizen|immigra|"
        r"\bmigrant|\brefugee|\bforeigner|\bforeign ?(worker|national|born)|national ?origin|"
        r"(country|place) ?(of ?)?birth|(birth|native|passport) ?(country|place)|"
        r"country ?of ?origin|\bvisa status|гражданство|国籍",
        r"foreign|expat",
        r"\b(citizen|foreigner|foreign national|immigrant|refugee)\b|^(american|british|chinese|"
        r"dutch|french|german|greek|irish|italian|japanese|mexican|nigerian|polish|portuguese|"
        r"romanian|russian|spanish|turkish|ukrainian|brazilian|pakistani|filipino)$",
    ),
    "disability": Signs(
        r"disabilit|handicap|discapacidad|behinder|invalidit[ae]|инвалид|残疾",
        r"disabled|pwd",
        r"\b(disabled|disability|handicapped|able bodied)\b",
    ),
}


def words(text: str) -> str:
    """A name or a category as plain words in lower case.

    >>> words("CODE_Gender2"), words("ÉtatCivil")
    ('code gender 2', 'etat civil')
    """
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", plain)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", plain).casefold()))


def recognise(table: pd.DataFrame) -> dict[str, str]:
    """The columns that tell a protected attribute, by their name or their values, and which.

    >>> recognise(pd.DataFrame({"x7": ["Mr", "Mrs"], "MARRIAGE": [1, 2], "Essex": [0, 1]}))
    {'x7': 'sex', 'MARRIAGE': 'marital status'}
    """
    found = {name: _by_name(name) | _by_values(table[name]) for name in table.columns}
    for categories in one_hot_sets(table).values():
        told = _by_categories(table[list(categories)].sum().rename(categories))
        found |= {name: found[name] | told for name in categories}
    return {
        name: " and ".join(attribute for attribute in SIGNS if attribute in told)
        for name, told in found.items()
        if told
    }


def one_hot_sets(table: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By their common stem, the columns of 0 and 1 that spell one category each, with it."""
    sets: dict[str, dict[str, str]] = {}
    for name in table.select_dtypes("number").columns:
        parts = re.fullmatch(r"(.+)[_.=:]\s*(.+)", name) or re.fullmatch(r"(\S+) (.+)", name)
        if parts and table[name].dropna().isin([0, 1]).all():
            sets.setdefault(parts[1], {})[name] = parts[2]
    return {
        stem: categories
        for stem, categories in sets.items()
        if len(categories) > 1 and table[list(categories)].sum(axis=1).max() <= 1
    }


def _by_name(name: str) -> set[str]:
    spelled = words(name)
    bare = " ".join(FILLER.sub("", spelled).split())
    return {
        attribute
        for attribute, signs in SIGNS.items()
        if re.search(signs.name, spelled) or re.fullmatch(signs.whole_name, bare)
    }


def _by_values(column: pd.Series) -> set[str]:
    counts = column.value_counts() if kind_of(column) == "text" else column[:0]
    return _by_categories(counts) if 1 < len(counts) <= MOST_CATEGORIES else set()


def _by_categories(counts: pd.Series) -> set[str]:
    """The attributes that two or more of these categories, counted by rows, are values of.

    They must cover half of the rows or, if all of them have other meanings too, nine tenths.
    """
    found, spelled = set(), [words(category) for category in counts.index]
    for attribute, signs in SIGNS.items():
        sure = [bool(re.search(signs.value, each)) for each in spelled]
        maybe = [bool(re.fullmatch(signs.whole_value, each)) for each in spelled]
        matching = counts[[one or other for one, other in zip(sure, maybe, strict=True)]]
        if len(matching) > 1 and matching.sum() >= (0.5 if any(sure) else 0.9) * counts.sum():
            found.add(attribute)
    return found
