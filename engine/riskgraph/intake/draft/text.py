"""Tables of a riskgraph.toml, written with their comments."""

import datetime
import json
from dataclasses import dataclass, field
from typing import Any

from riskgraph.intake.project import REPEATED


def comment(text: str) -> str:
    """One line of comment, whatever a file's or column's name brings into it."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


@dataclass
class DraftTable:
    """A table of the drafted settings. `sort` is its heading; if `off`, it is commented out."""

    sort: str
    purpose: str
    values: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    off: bool = False

    def set(self, key: str, value: Any, why: str = "") -> None:
        """Add a setting, unless it has no value."""
        if value:
            self.values[key] = value
            self.lines.append(_line(key, value, why))

    def suggest(self, key: str, value: Any, why: str) -> None:
        """Add a setting as a comment, for the user to switch on."""
        self.lines.append(f"# {_line(key, value, why)}")

    def remark(self, text: str) -> None:
        self.lines.append(comment(text))

    def __str__(self) -> str:
        heading = f"[[{self.sort}]]" if self.sort in REPEATED else f"[{self.sort}]"
        lines = [f"# {line}" if self.off else line for line in [heading, *self.lines]]
        return "\n".join([comment(self.purpose), *lines]) if self.lines else ""


def _line(key: str, value: Any, why: str) -> str:
    written = value if isinstance(value, datetime.date) else json.dumps(value, ensure_ascii=False)
    return f"{key} = {written}" + (f"  {comment(why)}" if why else "")
