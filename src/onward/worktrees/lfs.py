"""Where Git LFS keeps the content that its pointer files stand for."""

import re
from pathlib import Path

from onward.system.git import Repository


def lfs_path(repository: Repository, digest: str) -> Path:
    return repository.common_dir / "lfs/objects" / digest[:2] / digest[2:4] / digest


def pointed_to(repository: Repository, content: bytes) -> Path | None:
    """Return the file that a pointer stands for, if `content` is one and the file is here."""
    pointer = re.match(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n", content)
    file = lfs_path(repository, pointer[1].decode()) if pointer else None
    return file if file and file.is_file() else None
