"""Running a check in Onward's own checkout without some of what the agent has changed."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from onward.evidence.crossing.spare import Spare
from onward.evidence.ignored_inputs.excludes import EXCLUDE
from onward.evidence.ignored_inputs.inputs import Input, InputKind
from onward.evidence.trials import Trials
from onward.model.verdict import CheckResult
from onward.worktrees.spare.mirror import remove

_HIDDEN_FILES = "ONWARD_HIDDEN_FILES"  # read by `results/probes/onward_hider.py`
_IGNORES_PYTHONPATH = re.compile(r"python[\d.]*\s+(-\w+\s+)*-[A-Za-z]*[IES]|\benv\s+-i\b")


class LeavingOut:
    def __init__(self, trials: Trials, inputs: list[Input]) -> None:
        self._trials, self._inputs, self._root = trials, inputs, trials.trees.root
        self.is_set_up = bool(trials.task.own_worktree and trials.task.options.setup)
        # It exists while the agent's files are in a checkout that would otherwise keep them.
        self._in_use = trials.home.task_dir(trials.task.id) / "spare.lent"

    def can_leave_out(self, each: Input) -> bool:
        """Return whether a check in Onward's own checkout is sure not to find it."""
        place = each.installed_in or self._root
        is_own = place.resolve().is_relative_to(self._root)
        if each.kind is InputKind.PYTHON_PACKAGE:
            return is_own or not any(
                map(_IGNORES_PYTHONPATH.search, self._trials.task.options.checks)
            )
        if each.kind is InputKind.NODE_DEPENDENCY:  # a borrowed package would lead Node back to it
            return is_own and self.is_set_up
        if each.kind is InputKind.NODE_PACKAGE and not self.is_set_up:
            return place.is_relative_to(self._root)
        return is_own

    def failure(
        self, commands: Collection[str], without: Collection[Input], *, fresh: bool = False
    ) -> CheckResult | None:
        """Return the first of the checks that fails without those inputs, or None if all pass."""
        trials, names = self._trials, [name for each in without for name in self._names(each)]
        fresh = fresh or self._in_use.exists()
        what = "without ignored files of the agent's" if without else "with the ignored files"
        with (
            trials.checkout(trials.tree, without=names, fresh=fresh) as spare,
            TemporaryDirectory(dir=self._in_use.parent) as scratch,
            self._placed(spare, without, Path(scratch)),
        ):
            spare = _hiding(spare, without, Path(scratch, "hidden"))
            checks = (trials.run_in(spare, c, what, _keeping_hider(c, spare)) for c in commands)
            return next((check for check in checks if not trials.does_as_well(check)), None)

    def _names(self, each: Input) -> Iterator[str]:
        """Yield the input's paths from the root, if it is inside. A link may lead to it."""
        place = each.installed_in or self._root
        for path in each.paths:
            if path.is_relative_to(place.resolve()) and place.is_relative_to(self._root):
                path = place / path.relative_to(place.resolve())
            if path.is_relative_to(self._root):
                yield str(path.relative_to(self._root))

    def _is_there(self, each: Input, spare: Spare) -> bool:
        """Return whether the checkout gets the agent's version of the file by itself."""
        file = each.paths[0]
        is_borrowed = spare.is_borrowing and file.parent.name != "__pycache__"
        return is_borrowed or file == self._root / EXCLUDE

    @contextmanager
    def _placed(self, spare: Spare, without: Collection[Input], aside: Path) -> Iterator[None]:
        """Give the checkout the originals of what is left out, and the loose files that are not."""
        left_out, loose = set(without), (e for e in self._inputs if e.kind is InputKind.FILE)
        sources = {
            spare.root / each.paths[0].relative_to(self._root): source
            for each in loose
            if each in left_out or not self._is_there(each, spare)
            if (source := each.original if each in left_out else each.paths[0])
        }
        places = [place for place in sources if place.parent.resolve() == place.parent]
        self._in_use.touch()
        for number, place in enumerate(places):
            place.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(place):
                place.rename(aside / str(number))
            if sources[place].is_symlink() or sources[place].is_file():
                shutil.copy2(sources[place], place, follow_symlinks=False)
        yield
        for number, place in enumerate(places):
            remove(place)
            if os.path.lexists(aside / str(number)):
                (aside / str(number)).rename(place)
        self._in_use.unlink()


def _hiding(spare: Spare, without: Collection[Input], listing: Path) -> Spare:
    """Return the checkout with variables that keep Python from finding the inputs elsewhere."""
    paths = [
        os.fsencode(path)
        for each in without
        for path in each.paths
        if each.kind is InputKind.PYTHON_PACKAGE or path.suffix == ".py"
    ]
    if not paths:
        return spare
    listing.write_bytes(b"\0".join(paths))
    return spare._replace(env=spare.env | {_HIDDEN_FILES: str(listing)})


def _keeping_hider(command: str, spare: Spare) -> str:
    """Return the command line, in which every `PYTHONPATH=src` keeps the hider's folder."""
    if _HIDDEN_FILES not in spare.env:
        return command
    return re.sub(r"""(?<![\w"'])PYTHONPATH=(?=[^\s;&|])""", r'\g<0>"$ONWARD_PROBES":', command)
