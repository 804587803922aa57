"""An admin key that the server makes for itself, so that a first start is safe with no set-up."""

import logging
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from trackstop.settings import Settings, SettingsError

log = logging.getLogger(__name__)

KEY_NAME = "first-admin"
# Printable ASCII with no space, and no comma, which separates keys.
_SECRET = re.compile(rb"[!-+\--~]{16,}")


def with_admin_key(settings: Settings) -> Settings:
    """The settings with the file's key, unless the operator has given keys or asked for none."""
    if not settings.admin_key_file or settings.api_keys or settings.no_auth:
        return settings
    path = Path(settings.admin_key_file)
    try:
        if not path.exists():
            _create(path)
        secret = path.read_bytes().strip()
    except OSError as error:
        raise SettingsError(f"cannot use the admin key file {path}: {error.strerror}") from None
    if not _SECRET.fullmatch(secret):
        raise SettingsError(
            f"{path} must hold one secret of at least 16 ASCII characters, with no space or comma. "
            "Delete the file to have a new one made"
        )
    log.info("requests need an API key, and the admin key is in the file %s", path)
    return settings.model_copy(update={"api_keys": (f"{KEY_NAME}:admin:{secret.decode()}",)})


def _create(path: Path) -> None:
    """The file gets its name only when complete, so servers that start together share one key."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".partial-") as partial:
        partial.write(f"{secrets.token_hex(24)}\n".encode())
        partial.flush()
        os.fsync(partial.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(partial.name)
