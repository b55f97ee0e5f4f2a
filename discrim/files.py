"""Writing a file so that a failure leaves the old one whole."""

import os
from pathlib import Path
from uuid import uuid4

from discrim.errors import DiscrimError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write beside the target, then put the finished file in its place."""
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise OSError("it is not an ordinary file")
        draft = target.with_name(f".{uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if target.is_file():
                    draft.chmod(target.stat().st_mode)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, TypeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DiscrimError(
            f"Cannot write {path}: {reason}. Choose a file in a folder that exists."
        ) from error
