"""The manual is true: every command and setting is in it, its links hold and its examples run."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from riskgraph.cli.main import main
from riskgraph.intake import settings
from riskgraph.intake.project import read_settings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], flags=re.DOTALL)


def commands(group, prefix="riskgraph"):
    for name, command in group.commands.items():
        yield f"{prefix} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")


def test_every_command_and_option_is_documented():
    for name, command in commands(main):
        options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        assert [word for word in [name, *options] if word not in MANUAL] == []


def test_every_setting_is_documented():
    sections = [kind for kind in vars(settings).values() if hasattr(kind, "model_fields")]
    keys = {field.alias or key for kind in sections for key, field in kind.model_fields.items()}
    assert [key for key in keys if not re.search(rf"[`\[ ]{key}[`\]. ]|\n{key} =", MANUAL)] == []


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", PAGES[target], flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@each_page
def test_settings_in_examples_are_valid(page, tmp_path):
    for text in blocks(page, "toml"):
        loans = "" if "loans" in tomllib.loads(text) else '[loans]\nfile = "a"\noutcome = "b"\n'
        (tmp_path / "riskgraph.toml").write_text(f"{text}\n{loans}")
        read = read_settings(tmp_path).loans
        assert read.file or read.query


@each_page
def test_python_examples_run(page, tmp_path, monkeypatch):
    """But for those that need a project, whose calls the tests of the commands make."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        if "Portfolio" not in code:
            exec(code, names)


def test_help_imports_no_heavy_library():
    code = "import sys, riskgraph.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "neo4j", "pydantic"} & set(loaded)


def test_the_architecture_names_real_files_and_every_folder():
    package, page = ROOT / "engine/riskgraph", PAGES[ROOT / "docs/architecture.md"]
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", page))
    assert [name for name in named if not any((at / name).exists() for at in (package, ROOT))] == []
    assert {f"{path.parent.name}/" for path in package.glob("*/__init__.py")} <= named
