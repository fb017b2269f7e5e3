"""Runs each page's examples in order, as one program, against a scripted model."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from provider import Provider

ROOT = Path(__file__).parents[2]


@pytest.mark.usefixtures("no_network")
@pytest.mark.parametrize(("page", "language"), [("python", "python"), ("node", "js")])
def test_examples(page, language, tmp_path):
    texts = [(ROOT / name).read_text() for name in ("README.md", f"docs/{page}.md")]
    programs = [
        "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)) for text in texts
    ]
    assert programs[1]
    shutil.copy(ROOT / "corpora/session.jsonl", tmp_path)
    (tmp_path / "node_modules").symlink_to(
        Path(os.environ["CTXFOLD_NODE_PROJECTS"], "ai-6/node_modules")
    )
    run = [sys.executable, "-"] if page == "python" else ["node", "--input-type=module"]
    with Provider(lambda _: ("Hello.", []), strict=False) as provider:
        environment = provider.environment(tmp_path)
        for program in programs:
            subprocess.run(run, input=program, text=True, cwd=tmp_path, env=environment, check=True)
    assert provider.requests
