"""Download a dataset's file once, and verify its checksum."""

from pathlib import Path

import pystow
from pystow.utils import HexDigestError

from ..errors import InputError


def download_file(url: str, sha256: str, *subdirectories: str) -> Path:
    """Return the local copy of ``url``, which pystow keeps in ``subdirectories`` of PyKEEN's dataset directory."""
    module = pystow.module("pykeen", "datasets", *subdirectories)
    try:
        return module.ensure(url=url, download_kwargs={"hexdigests": {"sha256": sha256}})
    except HexDigestError as error:
        module.join(name=pystow.utils.name_from_url(url)).unlink()  # a retry would reuse the damaged file
        raise InputError(
            f"The copy of {url} did not have the expected SHA-256, and was removed. Try again, or give a local file."
        ) from error
