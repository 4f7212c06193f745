"""riskgraph.toml, read into settings that agree with each other."""

import codecs
import re
import tomllib
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path, PurePath
from typing import Any, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from riskgraph.errors import InputError, nearest
from riskgraph.files import SETTINGS_FILE
from riskgraph.intake.expressions import columns_of, parse
from riskgraph.intake.passwords import without_passwords
from riskgraph.intake.settings import Repeated, Settings, Source

REPEATED = ("links", "events", "history")
# Lists that may be written as their only member.
LISTS = ("features", "ignore", "categorical", "dates", "missing", "bad", "good", "outflow")


def read_settings(folder: Path) -> Settings:
    """The settings of the project in `folder`."""
    path = Path(folder) / SETTINGS_FILE
    if not path.is_file():
        raise InputError(
            f"There is no {SETTINGS_FILE} in {folder}; `riskgraph init FILE...` drafts one."
        )
    try:
        return parse_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{SETTINGS_FILE} must be saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{SETTINGS_FILE} is not valid TOML: {error}; text needs straight quotes, "
            "and paths need / in place of \\."
        ) from None


def parse_settings(tables: dict[str, Any]) -> Settings:
    """Settings from the tables of a riskgraph.toml."""
    tables = _in_full(tables)
    try:
        settings = Settings.model_validate(tables)
    except ValidationError as error:
        raise InputError(f"{SETTINGS_FILE}: {without_passwords(_first_fault(error))}") from None
    if conflict := next(_conflicts(settings), None):
        raise InputError(f"{SETTINGS_FILE}: {conflict}.")
    return settings


def sections(settings: Settings) -> Iterator[tuple[str, Source]]:
    """Each configured table that is read from files, with its sort, such as `"links"`."""
    for table, value in settings:
        for section in value if isinstance(value, list) else [value]:
            if isinstance(section, Source):
                yield table, section


def listed(value: Any) -> list[Any]:
    """A setting that may be absent, single or a list, as a list."""
    return [] if value is None else value if isinstance(value, list) else [value]


def _in_full(tables: dict[str, Any]) -> dict[str, Any]:
    """Expand the short forms: `[links]` for `[[links]]`, a value for a list, an omitted name."""
    full = dict(tables)
    for table in ("loans", "parties", "payments", "transactions", "series", "regions", "overrides"):
        if table in full:
            full[table] = _with_lists(full[table])
    for table in REPEATED:
        full[table] = [_with_lists(section) for section in listed(full.get(table))]
    repeated = [(t, section) for t in REPEATED for section in full[t] if isinstance(section, dict)]
    taken = {str(section.get("name")) for _, section in repeated} | set(Settings.model_fields)
    for table, section in repeated:
        if "name" not in section:
            free = (name for name in _names(table, section) if name not in taken - {table})
            section["name"] = next(n for n in free if all(n != s.get("name") for _, s in repeated))
    return full


def _with_lists(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    single = {key for key in LISTS if not isinstance(section.get(key, []), list | dict)}
    return {key: [value] if key in single else value for key, value in section.items()}


def _names(table: str, section: dict[str, Any]) -> Iterator[str]:
    """Names for a table, best first: its file's, without the digits that change by export."""
    pattern = str(next(iter(listed(section.get("file"))), ""))
    words = re.findall(r"[^\W\d_]+", re.sub(r"\[.*?\]", "", PurePath(pattern).name).split(".")[0])
    stem = "_".join(words) or table
    return chain([stem], [f"{stem}_{table}"] * (stem != table), (f"{stem}_{n}" for n in count(2)))


def _first_fault(error: ValidationError) -> str:
    """Describe one fault in a sentence. A mistyped key comes first, as it also looks missing."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    model, path = _walk(fault["loc"])
    if not path:
        return f"{fault['msg']}."
    table, key = ".".join(path[:-1]), path[-1]
    if fault["type"] == "extra_forbidden":
        what = f"[{table}] has no setting {key!r}." if table else f"there is no table [{key}]."
        return what + _hint(key, model)
    if fault["type"] == "missing":
        return f"[{table}] needs `{key}`." if table else f"a [{key}] table is required."
    where = f"[{table}] {key}" if table else f"[{key}]"
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "model_type":
        reason = f"it should be one table, headed [{'.'.join(path)}]"
    return f"{where} is {fault['input']!r}; {reason.rstrip('.')}."


def _hint(key: str, model: type[BaseModel]) -> str:
    if close := nearest(key, _keys(model)):
        return close
    homes = [
        f"[{table}]"
        for table, annotation in _keys(Settings).items()
        if (section := _section_in(annotation)) and key in _keys(section)
    ]
    if homes:
        return f" It belongs under {' or '.join(homes)}."
    return f" The choices are {', '.join(_keys(model))}."


def _walk(location: tuple[int | str, ...]) -> tuple[type[BaseModel], list[str]]:
    """The keys that lead to a fault, and the section that holds the last of them."""
    holder: type[BaseModel] = Settings
    inner: type[BaseModel] | None = Settings
    path = []
    for key in location:
        if isinstance(key, str) and inner:
            holder, inner = inner, _section_in(_keys(inner).get(key))
            path.append(key)
    return holder, path


def _keys(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if get_origin(annotation) is dict:
        return None
    if get_args(annotation):
        return next(filter(None, map(_section_in, get_args(annotation))), None)
    is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_section else None


def _conflicts(settings: Settings) -> Iterator[str]:
    yield from _default_conflicts(settings)
    yield from _model_conflicts(settings)
    yield from _derived_conflicts(settings)
    if settings.loans.matures and (settings.loans.term or not settings.loans.opened):
        yield "[loans] `matures` takes the place of `term`, and needs `opened`"
    for history in settings.history:
        if (history.party is None) == (history.loan is None):
            yield f"[[history]] {history.name!r} needs exactly one of `party` and `loan`"
        if history.known and history.lag_days:
            yield f"[[history]] {history.name!r} takes `known` or `lag_days`, not both"
    if (overrides := settings.overrides) and (overrides.party is None) == (overrides.loan is None):
        yield "[overrides] needs exactly one of `party` and `loan`"
    ledger = settings.transactions
    if ledger and bool(ledger.direction) != bool(ledger.outflow):
        yield "[transactions] needs `direction` (a column) and `outflow` (its values) together"
    if ledger and not (bool(ledger.credit) == bool(ledger.debit) != bool(ledger.amount)):
        yield "[transactions] needs either `amount`, or `credit` and `debit`"
    if ledger and ledger.credit and ledger.direction:
        yield "[transactions] takes `direction` only with `amount`"
    names = []
    for table, section in sections(settings):
        yield from (f"[{table}] {conflict}" for conflict in _reading_conflicts(section))
        name = section.name if isinstance(section, Repeated) else table
        if name in names:
            yield f"two tables are named {name!r}; give each a `name` of its own"
        names.append(name)


def _default_conflicts(settings: Settings) -> Iterator[str]:
    loans, default = settings.loans, settings.default
    if not (loans.outcome or loans.defaulted or default):
        yield "nothing tells a default; give [loans] `outcome` or `defaulted`, or a [default] table"
    if (loans.bad or loans.good) and not loans.outcome:
        yield "[loans] `bad` and `good` list values of `outcome`, which is not set"
    if loans.outcome and loans.bad == [] and not (loans.defaulted or default):
        yield (
            f"[loans] `bad` is empty; list the values of {loans.outcome!r} that mean a default, "
            "and in `good` those that mean repaid"
        )
    if loans.period and not loans.id:
        yield "[loans] `period` needs `id`, which tells whose row each is"
    if loans.good and not (loans.bad or loans.defaulted or default):
        yield "[loans] `good` needs `bad`, the outcomes that are defaults"
    if isinstance(loans.lgd, float) and not 0 <= loans.lgd <= 1:
        yield f"[loans] lgd is {loans.lgd:g}; it should be a share between 0 and 1, or a column"
    if default and not (default.past_due or default.flag):
        yield "[default] needs `days_past_due` or `flag`, a column of a [[history]] table"
    if default and default.days_past_due and default.months_past_due:
        yield "[default] takes `days_past_due` or `months_past_due`, not both"
    if default and default.months_past_due and 0 < default.threshold < 30:
        yield "[default] `threshold` is in days also with `months_past_due`; 90 is three months"
    if default and not settings.history:
        yield "[default] reads a [[history]] table, and there is none"


def _model_conflicts(settings: Settings) -> Iterator[str]:
    loans, model = settings.loans, settings.model
    dated = loans.opened or any(history.loan for history in settings.history)
    if model.scoring == "monitoring" and not dated:
        yield 'scoring = "monitoring" needs to know when loans were open; set [loans] `opened`'
    if model.scoring == "monitoring" and not (loans.defaulted or settings.default):
        yield 'scoring = "monitoring" needs dated defaults; set [loans] `defaulted` or [default]'
    if model.test_from and model.split:
        yield "[model] takes `test_from` or `split`, not both"
    if model.test_from and not dated:
        yield "[model] `test_from` needs dates; set [loans] `opened`"


def _derived_conflicts(settings: Settings) -> Iterator[str]:
    loans, churned = settings.loans, settings.parties and settings.parties.churned
    afterwards = {loans.outcome, loans.defaulted, loans.closed, loans.return_, churned}
    for derived, text in settings.derived.items():
        try:
            names = columns_of(parse(text))
        except InputError as error:
            yield f"[derived] {derived}: {error}"
            continue
        for name in afterwards.intersection(names):
            yield f"[derived] {derived} reads {name!r}, which tells the outcome"
        for name in sorted(settings.derived.keys() & names):
            yield f"[derived] {derived} reads {name!r}, which is derived too; write it out in full"


def _reading_conflicts(section: Source) -> Iterator[str]:
    given = [key for key in ("file", "url", "query") if getattr(section, key) is not None]
    if given not in (["file"], ["url", "query"]):
        yield "needs `file`, or else `url` and `query`"
    if "://" in str(section.file):
        yield "`file` is a path; give a database as `url` and `query`"
    for key, value in section:
        if (
            value in ("", [])
            and key not in LISTS
            and value != type(section).model_fields[key].default
        ):
            yield f"{key.rstrip('_')} is empty; give it a value or leave it out"
    if both := sorted(set(section.features or []) & set(section.ignore)):
        yield f"lists {both[0]!r} in both `features` and `ignore`"
    if bool(section.period_unit) != bool(section.period_start):
        yield "needs `period_unit` and `period_start`, the day on which period 0 begins, together"
    if section.date_format not in (None, "excel") and "%y" not in str(section.date_format).lower():
        yield f'date_format is {section.date_format!r}; write it like "%d/%m/%Y", or "excel"'
    try:
        codecs.lookup(section.encoding or "utf-8")
    except LookupError:
        yield f'encoding is {section.encoding!r}; it should be a name such as "cp1252"'
    try:
        ZoneInfo(section.time_zone or "UTC")
    except (KeyError, ValueError, OSError):
        yield f'time_zone is {section.time_zone!r}; it should be a name such as "Europe/Prague"'
