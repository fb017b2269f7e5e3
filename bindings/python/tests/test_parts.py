import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ctxfold


def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "ctxfold", *arguments], text=True)


def test_count(session):
    assert ctxfold.count("Hello, world!") == 4
    assert ctxfold.count("half \ud83d") > 1
    text = session.read_text()
    assert ctxfold.count(text, model="gpt-4") == ctxfold.count(text, tokenizer="cl100k_base")
    file = session.parents[1] / "tests/tokens/tokenizer.json"
    for name in ("claude-4.7", file):
        expected = command("count", session, "--tokenizer", name).split()[0]
        assert ctxfold.count(text, tokenizer=name) == int(expected)
    with pytest.raises(ctxfold.SettingsError, match="mystery"):
        ctxfold.count("Hi", model="mystery")


def test_slice_and_map(tmp_path):
    code = "".join(f"def step_{n}():\n    return {n * 37}\n\n" for n in range(400))
    part = ctxfold.slice_text(code, 200, query="step_123", name="steps.py")
    assert part.kind == "code" and part.tokens <= 200 and f"return {123 * 37}" in part.text
    with pytest.raises(ctxfold.SettingsError):
        ctxfold.slice_text(code, 200, regex="(")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text('{"permissions":{"deny":["Read(./keys.py)"]}}')
    (tmp_path / "steps.py").write_text(code)
    (tmp_path / "keys.py").write_text("def secret(): pass\n")
    outline = ctxfold.map_tree(tmp_path, 300, query="step_7 secret").text
    assert "step_7" in outline and "secret" not in outline


def test_workspace(tmp_path, messages):
    (tmp_path / "CLAUDE.md").write_text("Use tabs.")
    workspace = ctxfold.Workspace(tmp_path)
    path = workspace.add_todo("Renew the lease")
    assert {item.kind for item in workspace.load().loaded} == {"instructions", "todo"}
    record = ctxfold.Window("gpt-4o", 3000, workspace=tmp_path).fit(messages).body[0]["content"]
    assert "Use tabs." in record and "Renew the lease" in record
    workspace.tick_todo("lease")
    assert "[x] Renew" in Path(path).read_text()
    assert "port 8080" in Path(workspace.remember("It listens on port 8080.")).read_text()
    with pytest.raises(ctxfold.WorkspaceError):
        workspace.tick_todo("nothing like it")


def test_catalog():
    tools = [{"name": "mail", "description": "Send an email"}, ctxfold.recall_tool("anthropic")]
    assert ctxfold.Catalog(tools).search("send email", 1) == ["mail"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_takes_files_as_they_are_saved(session, tmp_path, encoding):
    saved = tmp_path / "saved.jsonl"
    saved.write_text(session.read_text() + "\n\n", encoding, newline="\r\n")
    assert ctxfold.read(saved) == ctxfold.read(session)
    with pytest.raises(ctxfold.InputError, match=r"missing\.json"):
        ctxfold.read("missing.json")


def test_a_function_is_scored_as_the_command_scores(session):
    def again(request, budget):
        return ctxfold.Window(budget=budget).fit(request).body["messages"]

    def broken(request, budget):
        raise KeyError("oops")

    scored = ctxfold.evaluate("later-use", [session], ["ctxfold", again, broken], budget=8000)
    ours, theirs, failed = scored.results
    expected = json.loads(command("eval", "later-use", session, "--budget", "8k", "--json"))
    assert ours["later_terms"] == theirs["later_terms"] == expected["later_terms"] > 0
    assert failed["failed"] > 0 and "oops" in failed["failure"]
    assert not any(isinstance(it, dict | list) for row in scored.rows for it in row.values())
    assert "oops" in scored._repr_html_()


def test_rows_of_separate_runs_add_up(session, messages):
    def tokens(*sessions):
        rows = ctxfold.evaluate("cost", sessions, {"w": ctxfold.Window()}, budget=8000).rows
        return sum(row["input_tokens"] for row in rows)

    assert tokens(session) + tokens(messages[:41]) == tokens(session, messages[:41]) > 0


def test_needles_need_no_session():
    scored = ctxfold.evaluate("needles", compactors=["none", "sliding"], budget=2000)
    shares = {it["compactor"]: it["in_context"] for it in scored.results if it["folds"] == 1}
    assert shares["none"] == 1 > shares["sliding"]


def test_the_ray_example_on_a_local_cluster(session, tmp_path):
    for name in ("a.jsonl", "b.jsonl"):
        (tmp_path / name).write_bytes(session.read_bytes())
    (tmp_path / "other.json").write_text("{}")
    example = Path(__file__).parents[1] / "examples/budget_on_ray.py"
    local = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    run = [sys.executable, example, tmp_path, "8000"]
    done = subprocess.run(
        run, env=os.environ | local, capture_output=True, text=True, timeout=300, check=False
    )
    assert "skipped" in done.stderr and done.returncode == 0, done.stderr
    lines = (line.rsplit(None, 1) for line in done.stdout.splitlines() if line[-1].isdigit())
    totals = {name: int(count.replace(",", "")) for name, count in lines}
    assert totals.pop("sent folded") < totals.pop("sent unfolded")
    assert totals == {
        name: 2 * it for name, it in ctxfold.Window().inspect(session).segments.items()
    }
