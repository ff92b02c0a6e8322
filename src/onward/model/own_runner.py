"""A test runner, linter or build that the user describes in their settings."""

import json
import re
import shlex

from msgspec import Struct

from onward.model.activity import CheckKind


class OwnRunner(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    """The runner's name."""
    commands: str | tuple[str, ...]
    """How its command line begins, such as `./tools/qa run`."""
    kind: CheckKind = CheckKind.TEST
    """Whether it runs tests, lints or builds."""
    passed: str = ""
    """A Python regular expression for a line that it prints when it passes."""
    failed: str = ""
    """A Python regular expression for a line that it prints when it fails."""

    def __post_init__(self) -> None:
        if not (self.spellings and all(self.spellings)):
            raise ValueError("a runner needs `commands`, and none of them may be empty")
        for key, pattern in (("passed", self.passed), ("failed", self.failed)):
            try:
                matches_anything = re.compile(pattern).search("") and pattern
                re.compile("|".join(self.summary))
            except re.error as error:
                raise ValueError(f"a runner's pattern is not valid: {error.msg}") from error
            if matches_anything:
                raise ValueError(f"a runner's `{key}` must not match an empty line")

    def __str__(self) -> str:
        """Return every field in one line, for a person to trust."""
        fields = {name: getattr(self, name) for name in self.__struct_fields__}
        return ", ".join(f"{name} = {json.dumps(value)}" for name, value in fields.items() if value)

    @property
    def spellings(self) -> tuple[tuple[str, ...], ...]:
        commands = (self.commands,) if isinstance(self.commands, str) else self.commands
        return tuple(tuple(shlex.split(command)) for command in commands)

    @property
    def summary(self) -> tuple[str, ...]:
        """The patterns, as the summary lines of a built-in runner."""
        given = (("bad", self.failed), ("ok", self.passed))
        return tuple(f"(?P<{group}>.*?{_scoped(text)}.*)" for group, text in given if text)


def _scoped(pattern: str) -> str:
    """Return the pattern as a group, to which a leading `(?i)` then applies."""
    plain = pattern.removeprefix("(?i)")
    return f"(?:{plain})" if plain == pattern else f"(?i:{plain})"
