"""Cuts a text or a tree down to a budget."""

from dataclasses import dataclass
from typing import Any

from ._calls import Path, call


@dataclass(frozen=True)
class Slice:
    """The part of a text that matters."""

    text: str
    """The lines with their numbers. It is empty if not even one fits."""
    tokens: int
    kind: str
    """What the text was taken for, such as `code` or `json`."""
    whole: bool
    """Whether nothing was left out."""
    matched: bool
    """Whether anything matched. If not, the slice is an overview."""


@dataclass(frozen=True)
class Map:
    """A ranked outline of a tree."""

    text: str
    tokens: int
    files: int
    unreadable: list[str]


def slice_text(
    text: str,
    budget: int,
    *,
    query: str | None = None,
    literal: str | None = None,
    regex: str | None = None,
    lines: tuple[int, int] | None = None,
    name: str | None = None,
    model: str | None = None,
    tokenizer: Path | None = None,
) -> Slice:
    """The part of code, a log, JSON or any other text that matters, within `budget` tokens.

    `query` is names or plain words, and `lines` a first and a last line, counted from 1. A file's
    `name` tells its language.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    wanted = {"query": query, "literal": literal, "regex": regex, "lines": lines, "name": name}
    options: dict[str, Any] = {"budget": budget, "model": model, "tokenizer": tokenizer, **wanted}
    return Slice(**call("slice", text, **options))


def map_tree(
    dir: Path,
    budget: int,
    *,
    query: str | None = None,
    model: str | None = None,
    tokenizer: Path | None = None,
) -> Map:
    """An outline of the files in `dir`, but for those that are ignored or that its rules deny."""
    return Map(**call("map", dir=dir, budget=budget, query=query, model=model, tokenizer=tokenizer))
