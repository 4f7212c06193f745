"""Generate a small economy with contagion, then load, train and score it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskgraph.errors import InputError
from riskgraph.progress import log
from riskgraph.store.locks import STATE
from riskgraph.store.server.process import wake_server

if TYPE_CHECKING:
    from riskgraph.workflows.load import LoadResult
    from riskgraph.workflows.score import Scoring
    from riskgraph.workflows.train import Training


@dataclass(frozen=True)
class Demo:
    """The result of `demo`: that of each of its three steps."""

    folder: Path
    loaded: "LoadResult"
    training: "Training"
    scoring: "Scoring"

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "load": self.loaded.to_dict(),
            "train": self.training.to_dict(),
            "score": self.scoring.to_dict(),
        }

    def summary(self) -> str:
        scores = self.scoring.scores
        exposed = scores.loc[scores["contagion"].idxmax()]
        tips = (
            f"These figures come from generated data. In {self.folder}, try:\n"
            f"  riskgraph explain {exposed['loan_id']}\n"
            f"  riskgraph stress {exposed['borrower_id']} --out stress.csv\n"
            "  riskgraph browse\n"
            "  riskgraph db stop"
        )
        steps = (self.loaded, self.training, self.scoring)
        return "\n\n".join([*(step.summary() for step in steps), tips])


def demo(folder: Path) -> Demo:
    """Run everything in a new or empty folder."""
    if folder.is_file() or any(path.name != STATE for path in folder.glob("*")):
        raise InputError(f"{folder} is not empty; the demo needs a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    wake_server(folder, new=True)
    # Imported while the server starts.
    from riskgraph.store.connection import connect
    from riskgraph.synthetic.economy import generate
    from riskgraph.workflows.load import load
    from riskgraph.workflows.score import score
    from riskgraph.workflows.train import train

    log.info("Generating an economy in %s", folder)
    economy = generate()
    # Nothing is written until the server answers, so a failed start leaves the folder usable.
    with connect(folder):
        economy.write(folder)
    return Demo(folder, load(folder), train(folder), score(folder, out=folder / "scores.csv"))
