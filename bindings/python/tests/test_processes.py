"""Forks and exits, each in an interpreter of its own."""

import json
import subprocess
import sys
import textwrap

from ctxfold import Window


def run(program, messages, cwd):
    """The output of `program`, once it and its children have ended."""
    start = "import json, os, sys, threading, time, ctxfold\nmessages = json.load(sys.stdin)\n"
    command = [sys.executable, "-c", start + textwrap.dedent(program)]
    options = {"cwd": cwd, "text": True, "timeout": 60}
    return subprocess.check_output(command, input=json.dumps(messages), **options).strip()


def test_what_a_child_archives_outlasts_its_parent(messages, tmp_path):
    program = """
        window, parent = ctxfold.Window("gpt-4o", 2000, archive="a.db"), os.getpid()
        window.fit(messages[:-200])
        if os.fork() == 0:
            os.chdir("/")
            while os.getppid() == parent:
                time.sleep(0.01)
            print(window.fit(messages).fold.handle, flush=True)
            os._exit(0)
    """
    handle = run(program, messages, tmp_path)
    assert Window(archive=tmp_path / "a.db").recall(handle=f"{handle}.1") == "Never push to main."


def test_a_child_has_threads_and_a_summarys_timeout(messages, tmp_path):
    program = """
        def fold():
            options = {"summarizer": lambda _: time.sleep(600), "summary_timeout": 0.05}
            return ctxfold.Window("gpt-4o", 3000, **options).fit(messages).notes
        notes = fold()
        if os.fork() == 0:
            print(fold() == notes != [], ctxfold.map_tree(".", 500).files, flush=True)
            os._exit(0)
        os.wait()
    """
    (tmp_path / "a.py").write_text("def a(): pass")
    assert run(program, messages, tmp_path) == "True 1"


def test_a_thread_can_fit_after_the_main_one_has_ended(messages, tmp_path):
    program = """
        def fit():
            threading.main_thread().join()
            print(ctxfold.Window("gpt-4o", 3000, summarizer=lambda _: "Done.").fit(messages).notes)
        threading.Thread(target=fit).start()
    """
    assert run(program, messages, tmp_path) == "[]"
