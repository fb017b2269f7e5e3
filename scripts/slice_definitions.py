#!/usr/bin/env python3
"""Asks `ctxfold slice` for functions by name, and counts how often it returns them whole.

Usage: slice_definitions.py CTXFOLD EXTENSION DIR... [--budget N] [--samples N] [--unnamed]

Where each function starts and ends comes from another program: Python's `ast`, the TypeScript
compiler (`typescript` on NODE_PATH), Universal Ctags, or `ast-grep outline`.
"""

import argparse
import ast
import json
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

# A name, its first line and its last line.
Function = tuple[str, int, int]

GAP = "… lines 1000-1000\n"
PER_FILE = 5

TYPESCRIPT = """
const ts = require("typescript"), path = process.argv[1];
const file = ts.createSourceFile(path, require("fs").readFileSync(path, "utf8"), 99, true);
const line = (at) => file.getLineAndCharacterOfPosition(at).line + 1;
(function visit(node) {
  const value = ts.isVariableDeclaration(node) && node.initializer || node;
  if (node.name && ts.isFunctionLike(value) && value.body)
    console.log(JSON.stringify([node.name.getText(), line(node.getStart()), line(node.end)]));
  ts.forEachChild(node, visit);
})(file);
"""


def run(*command: str | Path, text: str = "") -> str:
    """The output of a command that must succeed."""
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def by_python(path: Path) -> Iterator[Function]:
    """Functions with their decorators, at any depth."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min([node.lineno] + [above.lineno for above in node.decorator_list])
            yield node.name, first, node.end_lineno or first


def by_typescript(path: Path) -> Iterator[Function]:
    """Functions, methods and variables that hold functions, at any depth."""
    for line in run("node", "-e", TYPESCRIPT, path).splitlines():
        name, first, last = json.loads(line)
        yield name, first, last


def by_ctags(path: Path) -> Iterator[Function]:
    """Functions and methods for which Ctags knows the last line."""
    for line in run("ctags", "--output-format=json", "--fields=NKne", "-o-", path).splitlines():
        tag = json.loads(line)
        is_function = tag.get("kind") in {"function", "func", "method", "singletonMethod"}
        if is_function and "end" in tag and not tag["name"].startswith("__anon"):
            yield tag["name"], tag["line"], tag["end"]


def by_ast_grep(path: Path) -> Iterator[Function]:
    """Top-level functions, and the methods of top-level types."""
    options = ["--items=structure", "--view=expanded", "--json=stream"]
    for line in run("ast-grep", "outline", *options, path).splitlines():
        for item in json.loads(line)["items"]:
            for found in [item, *item.get("members", [])]:
                if found["symbolType"] in {"function", "method"}:
                    span = found["range"]
                    yield found["name"], span["start"]["line"] + 1, span["end"]["line"] + 1


def by_margin(path: Path) -> Iterator[Function]:
    """Shell functions that open and close at the left margin."""
    text = path.read_text(errors="replace")
    for found in re.finditer(r"(?ms)^([\w:.-]+) ?\(\)\s*\{$.*?^\}", text):
        yield found[1], text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 1


ORACLES: dict[str, Callable[[Path], Iterator[Function]]] = {
    "py": by_python,
    "sh": by_margin,
    **dict.fromkeys(["js", "ts", "tsx"], by_typescript),
    **dict.fromkeys(["c", "h", "cc", "cpp", "go", "java", "rb"], by_ctags),
    **dict.fromkeys(["rs", "cs", "kt", "swift", "php"], by_ast_grep),
}


def trials(args: argparse.Namespace) -> Iterator[bool]:
    """For a few names in each file that is over the budget, whether the slice holds them."""
    chance = random.Random(args.seed)
    paths = sorted(path for top in args.dirs for path in top.rglob(f"*.{args.extension}"))
    chance.shuffle(paths)

    def fits(text: str, budget: int) -> bool:
        return int(run(args.ctxfold, "count", "-", text=text).split()[0]) <= budget

    for path in paths:
        if not path.is_file() or path.stat().st_size < args.budget * 3:
            continue
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
        if "\0" in text or fits(text, args.budget):
            continue
        lines = text.split("\n")
        # A name stands for all its overloads, which must fit and be shown together.
        numbers: dict[str, set[int]] = defaultdict(set)
        for name, first, last in ORACLES[args.extension](path):
            numbers[name].update(range(first, last + 1))
        for name in chance.sample(sorted(numbers), min(PER_FILE, len(numbers))):
            wanted = [f"{number}\t{lines[number - 1]}" for number in sorted(numbers[name])]
            gaps = 1 + sum(number - 1 not in numbers[name] for number in numbers[name])
            if fits("\n".join(wanted) + "\n" + GAP * gaps, args.budget):
                options = ["-" if args.unnamed else path, f"-b{args.budget}", f"--query={name}"]
                shown = set(run(args.ctxfold, "slice", *options, text=text).split("\n"))
                if not shown.issuperset(wanted):
                    print(f"missed {name} in {path}:{min(numbers[name])}-{max(numbers[name])}")
                yield shown.issuperset(wanted)


def main() -> None:
    """Prints each miss, and then the score."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctxfold")
    parser.add_argument("extension", choices=ORACLES)
    parser.add_argument("dirs", nargs="+", type=Path)
    parser.add_argument("--budget", type=int, default=2000)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unnamed", action="store_true", help="hide the file's name")
    args = parser.parse_args()
    held = [whole for _, whole in zip(range(args.samples), trials(args), strict=False)]
    print(f"{args.extension}: {sum(held)} of {len(held)} whole")


if __name__ == "__main__":
    main()
