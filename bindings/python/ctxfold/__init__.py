"""Context-window management and compaction for agent hosts.

Hand a `Window` the request that you are about to send, and send the `body` that it returns.
The adapters are in `ctxfold.langchain`, `ctxfold.pydantic_ai` and `ctxfold.claude_agent`.
"""

from ._errors import (
    ArchiveError,
    CtxfoldError,
    InputError,
    InvalidRequestError,
    NotFoundError,
    OverCapError,
    ServerHeldError,
    SettingsError,
    TooLargeError,
    WorkspaceError,
)
from ._evaluate import Compactor, Evaluation, evaluate
from ._ledger import Ledger, Report
from ._native import count
from ._requests import Catalog, Converted, Format, check, read, recall_tool
from ._summary import Prompt, Summarizer
from ._text import Map, Slice, map_tree, slice_text
from ._window import Answer, Attachment, Deferral, Fitted, FoldInfo, Limit, Window
from ._workspace import Workspace, WorkspaceItem, WorkspaceState

__all__ = [
    "Answer",
    "ArchiveError",
    "Attachment",
    "Catalog",
    "Compactor",
    "Converted",
    "CtxfoldError",
    "Deferral",
    "Evaluation",
    "Fitted",
    "FoldInfo",
    "Format",
    "InputError",
    "InvalidRequestError",
    "Ledger",
    "Limit",
    "Map",
    "NotFoundError",
    "OverCapError",
    "Prompt",
    "Report",
    "ServerHeldError",
    "SettingsError",
    "Slice",
    "Summarizer",
    "TooLargeError",
    "Window",
    "Workspace",
    "WorkspaceError",
    "WorkspaceItem",
    "WorkspaceState",
    "check",
    "count",
    "evaluate",
    "map_tree",
    "read",
    "recall_tool",
    "slice_text",
]
