"""Rust, Python, Node and the command give the same results."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ctxfold

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("CTXFOLD_DATA", ROOT.parent / "shared/data"))
RECORDED = sorted(path for path in DATA.glob("transcripts/*/*") if path.is_file())
BUDGET = 16_000


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], **options).decode()


@pytest.mark.parametrize(
    "session",
    [ROOT / "corpora/session.jsonl", *RECORDED],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_identical(session):
    request, body, ledger = json.loads(output(os.environ["CTXFOLD_REFERENCE"], session, BUDGET))
    command = output(sys.executable, "-m", "ctxfold", "fit", session, "--budget", BUDGET)
    assert command in (body, body + "\n")

    read = ctxfold.read(session)
    fitted = ctxfold.Window(budget=BUDGET, format=read.format).fit(request)
    assert fitted.body == body and fitted.ledger.segments == ledger["segments"]
    assert ctxfold.Window(budget=BUDGET, format=read.format).fit(read.body).body == json.loads(body)

    script = Path(os.environ["CTXFOLD_NODE_PROJECTS"], "ai-6/fit.js")
    node = json.loads(output("node", script, session, BUDGET, input=request.encode()))
    assert node == [body, ledger["segments"], json.loads(body)]
