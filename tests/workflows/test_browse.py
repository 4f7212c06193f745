import json
import webbrowser
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner

from riskgraph.cli.main import main
from riskgraph.store.queries import cypher
from riskgraph.workflows.browse import query_text, questions


@pytest.fixture(autouse=True)
def opened(tmp_path, monkeypatch):
    """The addresses given to the web browser, in an empty folder."""
    addresses = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", lambda url: addresses.append(url) or True)
    return addresses


@pytest.fixture
def project(db, tmp_path):
    (tmp_path / "riskgraph.toml").write_text('[loans]\nfile = "loans.csv"\noutcome = "bad"\n')


def browse(*arguments):
    return CliRunner().invoke(main, ["browse", *arguments])


def test_it_opens_browser_and_says_how_to_sign_in(project, opened, server_address):
    output = browse().output
    address, command = opened[0].split("&cmd=edit&arg=")
    assert f"Opened Neo4j Browser at {address}\nSign in as neo4j" in output
    assert command.startswith(":style")
    assert "NEO4J_PASSWORD" in output
    assert "no scores yet" in output
    assert all(name in output for name in questions())
    assert server_address.password not in output + opened[0]


def test_json_opens_nothing_and_has_the_query_in_its_address(project, db, opened, server_address):
    db.driver.execute_query("CREATE (:RiskgraphParty {id: 'A&B #1'})")
    output = browse("takes_down", "A&B #1", "--json").stdout
    result = json.loads(output)
    assert parse_qs(urlsplit(result["url"]).query)["arg"] == [result["query"]]
    assert r'WITH "A\u0026B \u00231" AS chosen' in result["query"]
    assert (opened, result["opened"]) == ([], False)
    assert server_address.password not in output


def test_no_query_has_a_character_at_which_browser_would_cut_it():
    assert [name for name in ["style", *questions()] if set(query_text(name)) & set("&#")] == []


def test_without_a_web_browser_it_prints_the_address(project, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: False)
    result = browse()
    assert result.exit_code == 0
    assert result.output.startswith("Open Neo4j Browser at http://")


def test_listing_and_printing_need_no_project(tmp_path):
    listed = json.loads(browse("--list", "--json").stdout)["queries"]
    assert listed["who_endangers"] == "Who endangers this borrower?"
    assert all(question.endswith("?") for question in listed.values())
    assert browse("grades", "--print").output == cypher("browser/grades")
    assert browse("style", "--print").output.startswith(":style ")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["takes-down"], "Did you mean 'takes_down'?"),
        (["../store/drop_loans"], "There is no query called"),
        (["grades", "A"], "takes no id"),
        (["--print"], "needs the name of a query"),
        ([], "riskgraph.toml"),
    ],
)
def test_mistakes_are_refused_before_a_server_starts(tmp_path, opened, arguments, message):
    result = browse(*arguments)
    assert result.exit_code != 0
    assert message in result.output
    assert (opened, list(tmp_path.iterdir())) == ([], [])
