"""The project's saved models, which of them are current, and who approved them."""

from __future__ import annotations

import gzip
import json
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from riskgraph.errors import InputError, nearest
from riskgraph.files import replacing
from riskgraph.pipeline.migrations import FORMAT, migrated
from riskgraph.store.locks import STATE, state_folder

if TYPE_CHECKING:
    from riskgraph.pipeline.saved_model import SavedModel
    from riskgraph.pipeline.view import Target

ENDING = ".json.gz"
# The models that serve together: first that for open loans, last that for applications.
# One model alone does both.
LineUp: TypeAlias = list[str]


@dataclass(frozen=True)
class Registry:
    """The saved models: files in .riskgraph/models, of which none is ever deleted."""

    project: Path

    @property
    def folder(self) -> Path:
        return self.project / STATE / "models"

    def save(self, model: SavedModel, trial: SavedModel) -> None:
        """Keep a model, and the same as it was tested, without making it current."""
        state_folder(self.project)
        for folder, saved in ((self.folder / "trials", trial), (self.folder, model)):
            text = json.dumps({"format": FORMAT, "model": saved.to_state()})
            with replacing(folder / f"{model.version}{ENDING}") as draft:
                draft.write_bytes(gzip.compress(text.encode(), compresslevel=3, mtime=0))

    def use(self, target: Target, line_up: LineUp, back: bool = False) -> None:
        """Make saved models the current ones, all at once.

        With `back`, the present ones leave the succession, so a second rollback goes further.
        """
        turns = self.succession(target)[: -1 if back else None]
        self._write(f"served-{target}", [*self.served(target), line_up])
        self._write(f"current-{target}", turns if turns[-1:] == [line_up] else [*turns, line_up])

    def versions(self) -> list[str]:
        """Every saved model, oldest first."""
        paths = sorted(self.folder.glob(f"[!.]*{ENDING}"), key=lambda path: path.stat().st_mtime_ns)
        return [path.name.removesuffix(ENDING) for path in paths]

    def succession(self, target: Target = "default") -> list[LineUp]:
        """The line-ups that have been current in turn, ending with the one that is."""
        return self._line_ups(f"current-{target}")

    def served(self, target: Target) -> list[LineUp]:
        """Every line-up that has been current, those that were rolled back too; the latest last."""
        return self._line_ups(f"served-{target}") or self.succession(target)

    def line_up(self, target: Target = "default") -> LineUp:
        """The current models; none before the first training."""
        return next(reversed(self.succession(target)), [])

    def current(self, target: Target = "default", applications: bool = False) -> SavedModel:
        """The model that scores the open loans, or the one that scores `applications`."""
        if line_up := self.line_up(target):
            return self.open(line_up[-1 if applications else 0])
        if waiting := self.waiting(target):
            raise InputError(f"Model {waiting[0]} is not approved yet; run `riskgraph approve`.")
        option = "" if target == "default" else f" --target {target}"
        raise InputError(f"The project has no model yet; run `riskgraph train{option}` first.")

    def waiting(self, target: Target = "default") -> LineUp:
        """The line-up that `approve` would make current; empty if there is none."""
        return next(iter(self._line_ups(f"waiting-{target}")), [])

    def keep_waiting(self, target: Target, line_up: LineUp) -> None:
        """Put a line-up in the place of the one that waits."""
        self._write(f"waiting-{target}", [line_up])

    def approvals(self) -> dict[str, dict[str, str]]:
        """For each approved model, who first approved it (`by`) and when (`at`, in UTC)."""
        path = self.folder / "approvals.json"
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}

    def record_approval(self, versions: list[str], by: str) -> None:
        approval = {"by": by, "at": datetime.now(UTC).isoformat(timespec="seconds")}
        text = json.dumps(dict.fromkeys(versions, approval) | self.approvals(), indent=1)
        with replacing(self.folder / "approvals.json") as draft:
            draft.write_text(text, encoding="utf-8")

    def open(self, version: str) -> SavedModel:
        return _opened(self.state(version), version)

    def trial(self, version: str) -> SavedModel:
        """A saved model as it was tested, before it was refitted on every label."""
        state = _read(self.folder / "trials" / f"{version}{ENDING}")
        return _opened(state, f"{version}-trial")

    def report(self, version: str) -> Path:
        return self.folder / "reports" / f"{version}.html"

    def state(self, version: str) -> dict[str, Any]:
        """A saved model as plain data."""
        if version not in (saved := self.versions()):
            raise InputError(f"There is no saved model {version!r}.{nearest(version, saved)}")
        return _read(self.folder / f"{version}{ENDING}")

    def _line_ups(self, name: str) -> list[LineUp]:
        path = self.folder / name
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return [line.split() for line in lines if line.strip()]

    def _write(self, name: str, line_ups: list[LineUp]) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_text("".join(f"{' '.join(each)}\n" for each in line_ups), encoding="utf-8")


def _opened(state: dict[str, Any], version: str) -> SavedModel:
    # Imported late, so that asking which model is current does not wait for the estimators.
    from riskgraph.pipeline.saved_model import SavedModel

    return SavedModel.from_state(state, version)


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(gzip.decompress(path.read_bytes()))
        if (stored := int(content["format"])) <= FORMAT:
            return migrated(content["model"], stored)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; restore a backup or train again.") from None
    raise InputError(
        f"The model {path.name} has format {stored}, and this riskgraph reads up to format "
        f"{FORMAT}; upgrade riskgraph."
    )
