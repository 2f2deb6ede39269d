"""The file around a saved result: its format number and its checksum."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from disproof.storage.decoding import decode
from disproof.storage.encoding import encode
from disproof.storage.types import UnknownRecordError
from disproof.table import versions

FORMAT = 1


def write(result: Any, path: str | os.PathLike[str]) -> None:
    """The file is opened only once its whole text is ready, so an error cannot cost an older one."""
    body = encode(result)
    document = {"format": FORMAT, "disproof": versions()["disproof"], "sha256": _checksum(body), "result": body}
    Path(path).expanduser().write_text(json.dumps(document, allow_nan=False, separators=(",", ":")), encoding="ascii")


def read(path: str | os.PathLike[str]) -> Any:
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is no saved result: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int or "disproof" not in document:
        raise ValueError(f"{path} is damaged, or was not written by a result's save(): it states no format.")
    if document["format"] > FORMAT:
        raise ValueError(
            f"{path} has format {document['format']}, which is newer than this version of disproof reads "
            f"(format {FORMAT}). Upgrade disproof to open it."
        )
    try:
        if document["format"] < 1 or _checksum(document["result"]) != document["sha256"]:
            raise ValueError("it has changed since it was saved")
        return decode(document["result"])
    except UnknownRecordError as error:
        raise ValueError(
            f"{path} holds a {error} that this version of disproof does not know. It is damaged, or needs a newer "
            f"version: it was written by {document['disproof']}."
        ) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from None


def _checksum(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True, separators=(",", ":")).encode("ascii")).hexdigest()
