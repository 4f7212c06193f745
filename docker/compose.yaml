# Neo4j with Graph Data Science, and a daily `riskgraph refresh`. See docs/docker.md.
name: riskgraph

x-riskgraph: &riskgraph
  build:
    context: ..
    dockerfile: docker/Dockerfile
  user: ${PROJECT_OWNER:-1000:1000}
  init: true
  volumes:
    - type: bind
      source: ${PROJECT:?set PROJECT to the folder that holds riskgraph.toml}
      target: /project
  environment:
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_USERNAME: neo4j
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD to a password of your own}
    REFRESH_AT: ${REFRESH_AT:-02:00}
  depends_on:
    neo4j:
      condition: service_healthy

services:
  neo4j:
    build:
      context: .
      dockerfile: neo4j.Dockerfile
    restart: unless-stopped
    stop_grace_period: 2m
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD to a password of your own}
      NEO4J_dbms_security_procedures_unrestricted: gds.*
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: ${RISKGRAPH_HEAP:-4g}
      NEO4J_server_memory_pagecache_size: ${RISKGRAPH_PAGE_CACHE:-1g}
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      # Keeps Browser from fetching analytics scripts on a page that shows the book.
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline';
        font-src 'self' data:; worker-src 'self' blob:; frame-ancestors 'none';
        connect-src 'self' ws://127.0.0.1:7687 ws://localhost:7687
    healthcheck:
      # Healthy only when GDS answers. The password stays out of the process list.
      test: >-
        NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#neo4j/}"
        cypher-shell "RETURN gds.version()"
      interval: 30s
      retries: 3
      start_period: 5m

  refresh:
    <<: *riskgraph
    restart: unless-stopped
    entrypoint: [refresh-daily, --json]

  # Scores applications with the export that `refresh` keeps current. It needs no Neo4j.
  serve:
    <<: *riskgraph
    profiles: [serve]
    restart: unless-stopped
    depends_on: {}
    command: [serve, live/model.riskgraph, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - type: bind
        source: ${PROJECT:?set PROJECT to the folder that holds riskgraph.toml}/live
        target: /project/live
        read_only: true
    environment:
      RISKGRAPH_TOKEN: ${RISKGRAPH_TOKEN:-}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 30s

  # For single commands: docker compose run --rm riskgraph train
  riskgraph:
    <<: *riskgraph
    profiles: [commands]

volumes:
  graph:
