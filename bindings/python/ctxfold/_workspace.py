"""A project's instructions, memory and todo list."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ._calls import Path, call


@dataclass(frozen=True)
class WorkspaceItem:
    """One text that an agent loads."""

    name: str
    path: str
    kind: str
    source: str
    text: str
    tokens: int


@dataclass(frozen=True)
class WorkspaceState:
    """What an agent started in a folder loads, and the files that could not be read."""

    loaded: list[WorkspaceItem]
    on_demand: list[WorkspaceItem]
    problems: list[str]


@dataclass(frozen=True)
class Workspace:
    """The folder in which an agent starts."""

    dir: Path
    _: KW_ONLY
    agent: Literal["claude-code", "codex"] | None = None
    """Find instructions as this agent does."""
    sources: Sequence[Literal["user", "project", "local"]] | None = None
    """Whose files are read. By default nothing in the home folder is."""
    include: Sequence[str] = ()
    """Globs of further files to load."""
    allow: Sequence[Path] = ()
    """Places outside the folder that its imports and links may reach."""

    def _native(self) -> dict[str, object]:
        places = {"dir": self.dir, "sources": self.sources}
        return {"places": places, "agent": self.agent, "include": self.include, "allow": self.allow}

    def load(
        self,
        *,
        files: Sequence[Path] = (),
        skills: Sequence[str] = (),
        model: str | None = None,
        tokenizer: Path | None = None,
    ) -> WorkspaceState:
        """Reads it, as it stands once an agent has read `files` and invoked `skills`."""
        counting: dict[str, Any] = {"model": model, "tokenizer": tokenizer}
        state = call("workspace", workspace=self._native(), files=files, skills=skills, **counting)
        return WorkspaceState(
            [WorkspaceItem(**item) for item in state["loaded"]],
            [WorkspaceItem(**item) for item in state["on_demand"]],
            state["problems"],
        )

    def add_todo(self, item: str) -> str:
        """Adds an open item to the todo list, and returns the file's path."""
        return str(call("add_todo", item, workspace=self._native()))

    def tick_todo(self, item: str) -> str:
        """Ticks the one open item that has this text, and returns the file's path."""
        return str(call("tick_todo", item, workspace=self._native()))

    def remember(self, note: str) -> str:
        """Adds a note to the memory, and returns the file's path."""
        return str(call("remember", note, workspace=self._native()))
