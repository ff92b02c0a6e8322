"""What `init` reports."""

from msgspec import Struct

from onward.model.errors import Exit, Problem
from onward.model.verdict import Finding


class InitOffer(Struct, frozen=True, kw_only=True):
    is_offered: bool  # the project has no settings, and `init` would propose some
    tools: tuple[str, ...]


class InitReport(Struct, frozen=True, kw_only=True):
    file: str
    checks: tuple[str, ...]
    setup: tuple[str, ...]
    copy: tuple[str, ...]
    proved: bool = False  # the set-up and at least one check passed, on the worktree's own code
    written: bool = False
    trusted: bool = False
    env: dict[str, str] = {}
    tools: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    problem: Problem | None = None  # why nothing was written or trusted

    @property
    def exit_code(self) -> Exit:
        return self.problem.exit_code if self.problem else Exit.OK
