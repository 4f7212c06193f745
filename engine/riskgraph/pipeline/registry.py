"""The project's saved models, and which of them is current."""

import gzip
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskgraph.errors import InputError, nearest
from riskgraph.files import replacing
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.pipeline.view import Target
from riskgraph.store.locks import STATE, state_folder

FORMAT = 1
ENDING = ".json.gz"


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

    def use(self, model: SavedModel, back: bool = False) -> None:
        """Make a saved model the current one.

        With `back`, the present model leaves the succession, so a second rollback goes further.
        """
        turns = self.succession(model.target)[: -1 if back else None]
        turns += [] if turns[-1:] == [model.version] else [model.version]
        with replacing(self._pointer(model.target)) as draft:
            draft.write_text("".join(f"{version}\n" for version in turns), encoding="utf-8")

    def versions(self) -> list[str]:
        """Every saved model, oldest first."""
        paths = sorted(self.folder.glob(f"[!.]*{ENDING}"), key=lambda path: path.stat().st_mtime_ns)
        return [path.name.removesuffix(ENDING) for path in paths]

    def succession(self, target: Target = "default") -> list[str]:
        """The models that have been current in turn, ending with the one that is."""
        pointer = self._pointer(target)
        return pointer.read_text(encoding="utf-8").split() if pointer.exists() else []

    def current_version(self, target: Target = "default") -> str | None:
        return next(reversed(self.succession(target)), None)

    def current(self, target: Target = "default") -> SavedModel:
        version = self.current_version(target)
        if version is None:
            option = "" if target == "default" else f" --target {target}"
            raise InputError(f"The project has no model yet; run `riskgraph train{option}` first.")
        return self.open(version)

    def open(self, version: str) -> SavedModel:
        return SavedModel.from_state(self.state(version), version)

    def trial(self, version: str) -> SavedModel:
        """A saved model as it was tested, before it was refitted on every label."""
        state = _read(self.folder / "trials" / f"{version}{ENDING}")
        return SavedModel.from_state(state, f"{version}-trial")

    def report(self, version: str) -> Path:
        return self.folder / "reports" / f"{version}.html"

    def state(self, version: str) -> dict[str, Any]:
        """A saved model as plain data."""
        if version not in (saved := self.versions()):
            raise InputError(f"There is no saved model {version!r}.{nearest(version, saved)}")
        return _read(self.folder / f"{version}{ENDING}")

    def _pointer(self, target: Target) -> Path:
        return self.folder / f"current-{target}"


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(gzip.decompress(path.read_bytes()))
        if (stored := int(content["format"])) <= FORMAT:
            return content["model"]
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; restore a backup or train again.") from None
    raise InputError(
        f"The model {path.name} has format {stored}, and this riskgraph reads up to format "
        f"{FORMAT}; upgrade riskgraph."
    )
