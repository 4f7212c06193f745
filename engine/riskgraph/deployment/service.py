"""`POST /score` for an exported model, which is replaced whenever its file is."""

import asyncio
import hmac
import ipaddress
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response

from riskgraph.deployment.archive import load_model
from riskgraph.deployment.records import MOST_APPLICATIONS, description, score_records
from riskgraph.errors import InputError
from riskgraph.intake.form import FEW_ROWS
from riskgraph.pipeline.origination import ApplicationModel
from riskgraph.progress import log

MOST_BYTES = 1_000_000
SHORTEST_TOKEN = 16
# How often the file is checked for a new export, in seconds.
PATIENCE = 1.0


class Current:
    """The newest export at `path` that could be opened. A request keeps the one it began with."""

    def __init__(self, path: Path) -> None:
        self.path, self._seen = path, _identity(path)
        self.model = load_model(path)
        self.fault: str | None = None

    def update(self) -> bool:
        """Open the file if it has changed, and say whether there is a new model."""
        try:
            if (identity := _identity(self.path)) == self._seen:
                return False
            self._seen = identity
            self.model, self.fault = load_model(self.path), None
        except (InputError, OSError) as error:
            if self.fault != str(error):
                log.warning("Still serving model %s: %s", self.model.stamp["model"], error)
            self.fault = str(error)
            return False
        log.info("Now serving %r", self.model)
        return True


def serve(path: Path, host: str, port: int, token: str | None, decisions: Path | None) -> None:
    """Answer requests until the process is told to stop."""
    if token is None and not is_loopback(host):
        raise InputError(
            f"Serving on {host} needs a token, since scores tell about customers; set "
            "RISKGRAPH_TOKEN, or give --token-file."
        )
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise InputError(f"The token must have at least {SHORTEST_TOKEN} characters.")
    current = Current(path)
    journal = None if decisions is None else _journal(decisions)
    log.info("Serving %r on port %s of %s", current.model, port, host)
    app = service(current, token, journal)
    uvicorn.run(app, host=host, port=port, log_level="warning", access_log=False)


def service(current: Current, token: str | None, journal: TextIO | None) -> FastAPI:
    """The application. Each decision is written to `journal` before it is answered."""

    async def watch() -> None:
        while True:
            await asyncio.sleep(PATIENCE)
            await asyncio.to_thread(current.update)

    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(watch())
        yield
        task.cancel()

    # The pages that show the description would load scripts from the internet.
    app = FastAPI(lifespan=watching, openapi_url=None)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", **current.model.stamp, "current": current.fault is None}

    @app.get("/openapi.json")
    async def openapi(request: Request) -> dict[str, Any]:
        _check_caller(request, token)
        return description(current.model, token is not None)

    @app.post("/score")
    async def score(request: Request) -> Response:
        _check_caller(request, token)
        given, model = await _body(request), current.model
        records = given if isinstance(given, list) else [given]
        if len(records) > MOST_APPLICATIONS:
            raise HTTPException(413, f"A list may have {MOST_APPLICATIONS:,} applications at most.")
        try:
            if len(records) <= FEW_ROWS:  # sooner done than handed to a thread
                scores = score_records(model, records)
            else:
                scores = await asyncio.to_thread(score_records, model, records)
        except InputError as error:
            raise HTTPException(422, _printable(str(error))) from None
        if journal is not None:
            _record(journal, model, records, scores)
        answer = json.dumps(scores if isinstance(given, list) else scores[0])
        return Response(answer, media_type="application/json")

    return app


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _check_caller(request: Request, token: str | None) -> None:
    if token is None:
        # A web page can point a name of its own at loopback, and then read the answers.
        if not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "Without a token, only localhost is answered.")
        return
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())):
        advice = "Send the token in the header `Authorization: Bearer TOKEN`."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


async def _body(request: Request) -> Any:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > MOST_BYTES:
            raise HTTPException(413, f"A body may have {MOST_BYTES:,} bytes at most.")
    try:
        return json.loads(body, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None


def _record(journal: TextIO, model: ApplicationModel, records: list, scores: list) -> None:
    facts = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "model": model.stamp["model"],
    }
    for application, score in zip(records, scores, strict=True):
        journal.write(json.dumps(facts | {"application": application, "score": score}) + "\n")
    journal.flush()


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _journal(path: Path) -> TextIO:
    path.touch(0o600)
    return path.open("a", encoding="utf-8")


def _identity(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_mtime_ns, found.st_size
