"""The exceptions. All of them pickle, with their fields."""

import json


class CtxfoldError(Exception):
    """The base of all that ctxfold raises."""


class InputError(CtxfoldError, ValueError):
    """The input cannot be read. The message names the place."""


class SettingsError(CtxfoldError, ValueError):
    """An option is wrong, or contradicts another."""


class TooLargeError(CtxfoldError):
    """What may not be cut leaves too little room. `parts` has the tokens of each such part."""

    budget: int
    needed: int
    parts: dict[str, int]


class OverCapError(CtxfoldError):
    """A segment that is never cut is over the cap that was set for it."""

    segment: str
    tokens: int
    cap: int


class InvalidRequestError(CtxfoldError, ValueError):
    """The request breaks provider rules that cannot be mended. Each has a `place` and a `rule`."""

    violations: list[dict[str, str]]


class ServerHeldError(CtxfoldError):
    """`field` points at history that the server holds, which can be neither counted nor folded."""

    field: str


class NotFoundError(CtxfoldError, LookupError):
    """Neither the history nor the archive has the original behind `handle`."""

    handle: str


class WorkspaceError(CtxfoldError):
    """The workspace could not be read or changed."""


class ArchiveError(CtxfoldError):
    """The archive failed, so no fold was returned whose originals it lacks."""


def from_native(failure: str) -> CtxfoldError:
    fields = json.loads(failure)
    error: CtxfoldError = globals()[fields["class"]](fields["message"])
    vars(error).update(fields["details"])
    return error
