"""Judging the files that a receipt names."""

import glob
import os
import re
from collections.abc import Collection
from pathlib import Path

from onward.model.verdict import Claim, Judgement

_DECORATION = re.compile(r"(?::\d[\d,-]*)?`?(?:\s+\(.*\)|\s+(?:--?|—)\s.*|:\s.*)?$")


def judge_artifact(text: str, folder: Path, handoff_dir: Path, deleted: Collection[Path]) -> Claim:
    """Judge the claim that a file was made or changed.

    The name is tried as written, then without what agents add, as in `calc.py:12 (modified)`.
    """
    literal = _judge(text, folder, handoff_dir, deleted)
    if literal.judgement is Judgement.VERIFIED or len(text) > 1000 or "\0" in text:
        return literal
    bare = _DECORATION.sub("", text.lstrip("`"), count=1)
    if "*" in bare and "**" not in bare:
        bare = next(glob.iglob(bare, root_dir=folder), bare)  # noqa: PTH207
    tidied = _judge(bare, folder, handoff_dir, deleted)
    return tidied if bare and tidied.judgement is Judgement.VERIFIED else literal


def _judge(text: str, folder: Path, handoff_dir: Path, deleted: Collection[Path]) -> Claim:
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
