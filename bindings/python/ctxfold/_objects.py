"""What the native writer asks about any value that is not one of JSON's own types."""

import base64
import dataclasses
import datetime
import decimal
import enum
import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any


def plain(value: Any) -> object:
    """`value` as a provider's SDK would send it, or `...` for a field that it would leave out."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, uuid.UUID | decimal.Decimal):
        return str(value)
    if type(value).__name__ in ("NotGiven", "Omit"):
        return ...
    if isinstance(value, type):
        # The SDKs take a class as the schema of the reply.
        if hasattr(value, "model_json_schema"):
            schema = value.model_json_schema()
            return {"schema": schema, "json_schema": {"name": value.__name__, "schema": schema}}
    elif hasattr(value, "model_dump"):
        return plain(value.model_dump(by_alias=True, exclude_none=True, warnings=False))
    elif dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")
