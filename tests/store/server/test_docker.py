"""What can be checked of docker/ without a Docker engine."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from riskgraph.store.server.install import LOCK

DOCKER = Path(__file__).parents[3] / "docker"
COMPOSE = (DOCKER / "compose.yaml").read_text()


def test_ports_are_on_loopback_and_no_password_has_a_default():
    assert re.findall(r"- (\S*)\d{4}:\d{4}\n", COMPOSE) == ["127.0.0.1:"] * 3
    assert set(re.findall(r"\$\{NEO4J_PASSWORD(..)", COMPOSE)) == {":?"}


def test_the_settings_are_known_to_neo4j(db):
    variables = re.findall(r"NEO4J_([a-z_]+):", COMPOSE)
    settings = {name.replace("_", ".").replace("..", "_") for name in variables}
    known = {record["name"] for record in db.driver.execute_query("SHOW SETTINGS").records}
    assert settings
    assert settings <= known


def test_neo4j_and_gds_are_pinned_to_the_private_servers_versions():
    image, jars = (DOCKER / "neo4j.Dockerfile").read_text(), LOCK.read_text()
    assert f"org/neo4j/neo4j/{re.search(r'FROM neo4j:(.+)-community', image)[1]}/" in jars
    assert f"org/neo4j/gds/proc/{re.search(r'science-(.+).jar', image)[1]}/" in jars
    assert "NEO4J_PLUGINS" not in COMPOSE


def test_the_health_check_asks_gds(db):
    check = re.search(r'cypher-shell "(.+)"', COMPOSE)[1]
    assert db.driver.execute_query(check).records[0][0] == db.versions.gds


@pytest.mark.skipif(sys.platform != "linux", reason="the script is for the image's GNU date")
def test_the_schedule_waits_for_its_hour_and_outlasts_a_failed_refresh(tmp_path):
    stand_ins = {
        "sleep": "echo $1 >> waits; [ $(wc -l < waits) -lt 3 ]",
        "riskgraph": 'echo "$@"; exit 3',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.defpath}", "REFRESH_AT": "02:00", "TZ": "UTC"}
    command = [DOCKER / "refresh-daily", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["refresh --json"] * 2
    assert "02:00:00" in done.stderr
    assert "exit code 3" in done.stderr
    assert all(0 < int(wait) <= 86400 for wait in (tmp_path / "waits").read_text().split())
