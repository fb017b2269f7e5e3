from pathlib import Path

import pytest


@pytest.fixture
def session():
    return Path(__file__).parents[3] / "corpora/session.jsonl"


@pytest.fixture
def messages():
    history = [{"role": "user", "content": "Never push to main."}]
    for step in range(300):
        history.append({"role": "assistant", "content": f"Finished step {step} of the café's job."})
        history.append({"role": "user", "content": "Go on."})
    return history
