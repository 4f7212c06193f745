"""The decimal mark and the order of day and month, as all the files of one table show them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from riskgraph.intake.parsing.cells import Sheet

# Recorded where no file showed a decimal mark, and a file's separator had to stand in for it.
ASSUMED = "assumed decimal"
# Lists the unused columns in which cells that could not be read were stored as missing.
UNREADABLE = "unreadable"


@dataclass
class Conventions:
    """What a table's files have shown, in this load and in earlier ones.

    Attributes:
        seen: For `"decimal"` and `"order"`, each value that a column has left in no doubt.
        sheets: The files that are being read together.
    """

    seen: dict[str, set[str]] = field(default_factory=dict)
    sheets: list["Sheet"] = field(default_factory=list, repr=False)

    def record(self, name: str, value: str) -> None:
        self.seen.setdefault(name, set()).add(value)

    def shown(self, name: str, sheet: "Sheet", find: Callable[["Sheet"], set[str]]) -> set[str]:
        """The values that `find` sees in this file or, failing that, in all of the table's."""

        def in_file(each: "Sheet") -> set[str]:
            if name not in each.shown:
                each.shown[name] = find(each)
            return each.shown[name]

        return in_file(sheet) or self.seen.get(name, set()).union(*map(in_file, self.sheets))
