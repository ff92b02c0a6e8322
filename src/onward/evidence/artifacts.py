"""Judging the files that a receipt names."""

import os
from collections.abc import Collection
from pathlib import Path

from onward.model.verdict import Claim, Judgement


def judge_artifact(text: str, folder: Path, handoff_dir: Path, deleted: Collection[Path]) -> Claim:
    def claim(judgement: Judgement, evidence: str) -> Claim:
        return Claim("file", text, judgement, evidence)

    try:
        path = Path(os.path.realpath(folder / text))
    except ValueError:  # a NUL character
        return claim(Judgement.CONTRADICTED, "it is not a path")
    if text.startswith("~/") or not (path.is_relative_to(folder) or path.parent == handoff_dir):
        return claim(Judgement.CONTRADICTED, "it is outside the task's folder")
    # os.path, as Path.exists raises for a name that is too long.
    if os.path.exists(path) or os.path.isfile(handoff_dir / text):  # noqa: PTH110, PTH113
        return claim(Judgement.VERIFIED, "it exists")
    if any(gone.is_relative_to(path) for gone in deleted):
        return claim(Judgement.VERIFIED, "it was deleted in this work")
    return claim(Judgement.CONTRADICTED, "there is no such file")
