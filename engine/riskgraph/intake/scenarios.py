"""A scenario file: weighted paths of the economy."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, FiniteFloat, ValidationError

from riskgraph.errors import InputError, nearest
from riskgraph.intake.settings import Section

Positive = Annotated[FiniteFloat, Field(gt=0)]


class SeriesTerms(Section):
    """What a file states about a series, in the place of what the book would say."""

    today: FiniteFloat | None = None
    odds_per_unit: Positive | None = None


class Scenario(Section):
    """One path. Every other key names a series, and lists its value in each step."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[list[FiniteFloat], Field(min_length=1)]]

    weight: Annotated[FiniteFloat, Field(ge=0, le=1)]
    odds: list[Positive] = Field(default_factory=list)

    @property
    def paths(self) -> dict[str, list[float]]:
        return self.__pydantic_extra__


class ScenarioFile(Section):
    """The scenarios by name. Each value of a path holds for `step_months`."""

    scenario: Annotated[dict[str, Scenario], Field(min_length=1, max_length=20)]
    series: dict[str, SeriesTerms] = Field(default_factory=dict)
    step_months: int = Field(default=12, ge=1, le=120)

    @property
    def moved(self) -> list[str]:
        """The series that any scenario gives a path for."""
        return list(dict.fromkeys(name for each in self.scenario.values() for name in each.paths))


def read_scenarios(path: Path) -> ScenarioFile:
    """The checked contents of a scenario file."""
    try:
        file = ScenarioFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"{path} must be TOML in UTF-8, with a table such as [scenario.downturn] for each "
            f"scenario: {error}."
        ) from None
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        where = ".".join(key for key in fault["loc"] if isinstance(key, str))
        raise InputError(f"{path}, {where}: {fault['msg'].lower()}.") from None
    total = sum(each.weight for each in file.scenario.values())
    if abs(total - 1) > 0.0101:
        raise InputError(f"{path}: the weights add up to {total:g}; they must add up to 1.")
    for name in file.series.keys() - set(file.moved):
        raise InputError(f"{path}: no scenario has a path for {name!r}.{nearest(name, file.moved)}")
    return file
