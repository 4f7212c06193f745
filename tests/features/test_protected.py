"""Protected attributes and ages are recognised, and their look-alikes are not."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.features.ages import age_direction, is_age_band
from riskgraph.features.protected import recognise

NAMES = {
    "sex": "Gender CODE_GENDER SEX applicant_sex isFemale Male Geschlecht sexo 性别",
    "marital status": "MARRIAGE marital.1 MaritalStatus NAME_FAMILY_STATUS EstadoCivil is_single",
    "race or ethnicity": "race derived_race applicant_ethnicity_1 black Hispanic caste",
    "religion": "Religion RELIGIOUS_AFFILIATION faith",
    "nationality": "nationality foreign_worker Citizenship native-country CountryOfBirth",
    "disability": "disability is_disabled HANDICAP",
}
HARMLESS = """Essex Middlesex_branch trace_id single_family black_list white_goods man_hours
autopay_disabled foreign_currency_debt minority_interest good_faith_deposit Civil.service.military
country denomination margin market_status international inc.fam.all.l"""


@pytest.mark.parametrize("attribute", NAMES)
def test_by_name(attribute):
    names = NAMES[attribute].split()
    table = pd.DataFrame({name: [0.0, 1.0, 2.0] for name in names + HARMLESS.split()})
    assert recognise(table) == dict.fromkeys(names, attribute)


@pytest.mark.parametrize(
    ("values", "attribute"),
    [
        ("M,F,F", "sex"),
        ("Mr,Mrs,Dr", "sex"),
        ("male : married,female : divorced", "sex and marital status"),
        ("Single,Married,Unknown", "marital status"),
        ("White,Black,Asian,Other", "race or ethnicity"),
        ("Catholic,Muslim,None", "religion"),
        ("German,Turkish,Other", "nationality"),
        ("Disabled,Not disabled", "disability"),
        ("A,B,C,D,E,F,M", None),
        ("Black,White,Silver,Red", None),
        ("Single,Joint", None),
        ("Enabled,Disabled", None),
        ("Wedding,Car,Divorce", None),
    ],
)
def test_by_values_also_as_one_hot_columns(values, attribute):
    table = pd.DataFrame({"x": values.split(",")})
    assert recognise(table).get("x") == attribute
    spread = pd.get_dummies(table, dtype=float)
    assert attribute is None or recognise(spread) == dict.fromkeys(spread, attribute)


def test_flags_with_a_common_stem_are_not_one_category():
    flags = pd.DataFrame({"is_male": [1, 0], "is_female": [0, 1], "is_tenant": [1, 1]})
    assert list(recognise(flags)) == ["is_male", "is_female"]


AGES = np.array([19.0, 33, 47, 71])


@pytest.mark.parametrize(
    ("name", "values", "direction"),
    [
        ("Age", AGES, "descending"),
        ("age_at_loan_start", AGES, "descending"),
        ("years since date_of_birth", AGES, "descending"),
        ("age_group", [1, 2, 3], "descending"),
        ("birth_year", 2020 - AGES, "ascending"),
        ("DAYS_BIRTH", -365 * AGES, "ascending"),
        ("vehicle_age", AGES, None),
        ("company_age", AGES, None),
        ("age", [1, 4, 9, 30], None),
        ("age_months", [30, 90, 175, 240], None),
        ("CLAGE", AGES, None),
        ("mortgage", AGES, None),
    ],
)
def test_a_persons_age(name, values, direction):
    assert age_direction(name, pd.Series(values)) == direction


def test_ages_in_bands():
    bands, young = pd.Series(["<25", "25-34", ">74"]), pd.Series(["0-2", "3-5", "6+"])
    assert is_age_band("applicant_age", bands) and is_age_band("age_over_62", pd.Series([0, 1]))
    assert not is_age_band("vehicle_age", bands) and not is_age_band("age", young)
