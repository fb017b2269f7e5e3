"""The hooks in the real Claude Agent SDK, through two compactions."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from provider import Provider
from test_adapters import results

FAILURE = "error: the lease on shard 9 has expired"
LINES = [f"job 1 wrote batch {7919 + line} to disk at {line * 37} ms" for line in range(500)]


def script(request):
    text, answered = json.dumps(request), results(request)
    if "create a detailed summary" in json.dumps(request["messages"][-2:]):
        return "<summary>SUMMARY</summary>", []
    if "SUMMARY" in text or "call_2" in answered:
        return "Done.", []
    if "call_1" in answered:
        handle = re.search(r"handle (\w{16})", answered["call_0"])[1]
        return "And more.", [("call_2", "mcp__ctxfold__recall", {"handle": handle, "lines": "201"})]
    if "call_0" in answered:
        return "Now a tool.", [("call_1", "ToolSearch", {"query": "select:mcp__ctxfold__recall"})]
    return "Reading.", [("call_0", "Bash", {"command": "cat job.log"})]


@pytest.mark.usefixtures("no_network")
@pytest.mark.parametrize("language", ["python", "node"])
def test_slices_recalls_and_restores(language, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "job.log").write_text("\n".join([*LINES[:400], FAILURE, *LINES[400:]]))
    (project / "todo.md").write_text("- [ ] Renew the lease\n")
    if language == "python":
        agent = [sys.executable, Path(__file__).parent / "programs/claude.py"]
    else:
        agent = ["node", Path(os.environ["CTXFOLD_NODE_PROJECTS"], "ai-6/claude.js")]
    prompts = ["Find out why the job fails.", "/compact", "Go on.", "/compact", "Finish."]
    with Provider(script, strict=False) as provider:
        environment = provider.environment(tmp_path)
        subprocess.run([*agent, *prompts], cwd=project, env=environment, check=True, timeout=200)

    shown = {id: text for request in provider.requests for id, text in results(request).items()}
    assert "[ctxfold cut " in shown["call_0"] and FAILURE in shown["call_0"]
    assert len(shown["call_0"]) < len("\n".join(LINES)) / 2
    assert LINES[200] not in shown["call_0"] and LINES[200] in shown["call_2"]
    texts = [json.dumps(request) for request in provider.requests]
    assert len([text for text in texts if r"Instructions:\nThe whole conversation is" in text]) == 2
    record = texts[-1].rpartition("<ctxfold-record")[2].partition("</ctxfold-record>")[0]
    assert "Renew the lease" in record and FAILURE in record
