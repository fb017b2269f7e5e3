"""The account of where a request's tokens go."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self

Row = dict[str, Any]


def table(caption: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """A table for a notebook. The cells of `rows` are HTML already."""
    head = "".join(f"<th>{html.escape(name)}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return (
        f"<table><caption>{html.escape(caption)}</caption>"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


@dataclass(frozen=True)
class Ledger:
    """Where a request's tokens go. It prints as a table, in a terminal and in a notebook."""

    model: str
    counter: str
    estimated: bool
    """Whether the count of text is an estimate. Framing and media always are."""
    total_tokens: int
    """The sum of `segments`."""
    upper_bound: int
    """The total with its margins, which is what a budget is held against."""
    reserved_output: int
    segments: dict[str, int]
    tool_definitions: dict[str, dict[str, int]]
    """By MCP server, then by tool. Other tools stand under `host`."""
    tool_results: dict[str, int]
    largest: list[Row]
    """The ten largest items, each with its `place`, `segment` and `tokens`."""
    rereads: list[Row]
    """Files that were read more than once, each with its `path`, `reads` and `tokens`."""
    server_held: str | None
    """The field that points at history held by the server, which is not in these counts."""

    @classmethod
    def _of(cls, native: Row) -> "Self":
        values: Row = {field.name: native.get(field.name) for field in fields(cls)}
        return cls(**values)

    def rows(self) -> list[Row]:
        """A flat row for each segment. Their `tokens` add up to `total_tokens`."""
        return [
            {"model": self.model, "segment": segment, "tokens": tokens}
            for segment, tokens in self.segments.items()
        ]

    def _title(self) -> str:
        counter = self.counter + (", estimated" if self.estimated else "")
        return f"{self.total_tokens:,} tokens for {self.model} ({counter})"

    def _shares(self) -> list[tuple[str, int, float]]:
        ranked = sorted(self.segments.items(), key=lambda segment: -segment[1])
        return [(name, tokens, tokens / (self.total_tokens or 1)) for name, tokens in ranked]

    def __str__(self) -> str:
        lines = (f"{name:<18}{tokens:>11,}{share:>8.1%}" for name, tokens, share in self._shares())
        return "\n".join([self._title(), *lines])

    def _repr_html_(self) -> str:
        bar = '<div style="width:{:.1f}em;height:.8em;background:#4c78a8"></div>'
        segments = (
            (html.escape(name), f"{tokens:,}", f"{share:.1%}", bar.format(share * 16))
            for name, tokens, share in self._shares()
        )
        largest = (
            [html.escape(item.get(key, "")) for key in ("place", "segment", "tool", "preview")]
            + [f"{item['tokens']:,}"]
            for item in self.largest
        )
        return table(self._title(), ("Segment", "Tokens", "Share", ""), segments) + table(
            "The largest items", ("Place", "Segment", "Tool", "", "Tokens"), largest
        )


@dataclass(frozen=True)
class Report(Ledger):
    """The ledger of a request or a recorded session, with what its provider billed."""

    source: str
    format: str
    project: str | None
    """The folder that a session worked in."""
    messages: int
    billed: Row
    """`calls`, `input_tokens`, `cached_tokens`, `output_tokens` and `dollars`, which add up."""
    notes: list[str]

    def rows(self) -> list[Row]:
        """A flat row for each segment. Their `tokens` add up to `total_tokens`."""
        return [{"project": self.project, **row} for row in super().rows()]
