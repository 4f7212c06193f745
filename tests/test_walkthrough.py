"""The walk-through's commands run, and print what the page shows.

Set RISKGRAPH_RENEW_DOCS to write the present output into the page.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/walkthrough.md"
# A command, its continuation lines, and what it prints up to the next command or the block's end.
STEP = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def wording(output):
    """The output's prose and headings. Figures and tables' rows differ a little by platform."""
    lines = [
        line for line in output.splitlines() if line.endswith(".") or not re.search(r"\d", line)
    ]
    return [re.sub(r"\S*\d\S*", "#", line).split()[:3] for line in lines]


def test_the_walkthrough_is_true(db, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def rerun(step):
        command = step[1].replace("\n> ", "\n")
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        if "db stop" in command:  # The tests' shared server is not the project's own.
            return step[0]
        # A long path is printed on a line of its own.
        return f"$ {step[1]}" + re.sub(rf"\s{re.escape(str(tmp_path))}", " /srv/book", done.stdout)

    renewed = STEP.sub(rerun, PAGE.read_text())
    if os.environ.get("RISKGRAPH_RENEW_DOCS"):
        PAGE.write_text(renewed)
    shown, printed = (STEP.findall(text) for text in (PAGE.read_text(), renewed))
    assert [wording(output) for _, output in shown] == [wording(output) for _, output in printed]
