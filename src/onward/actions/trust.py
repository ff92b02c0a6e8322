"""Commands from a repository's file run only once a person has seen and accepted them."""

from pathlib import Path

from onward.model.errors import Exit, OnwardError
from onward.settings.files import find_project_file, read_project_settings
from onward.store.registry import Registry
from onward.system.home import Home


class UntrustedError(OnwardError):
    exit_code = Exit.NEEDS_PERSON

    def __init__(self, file: Path, commands: tuple[str, ...]) -> None:
        listed = "".join(f"\n    {command}" for command in commands)
        super().__init__(
            "untrusted_commands",
            f"{file} has new or changed checks, which would run with your rights:{listed}",
            "Accept them with --trust, or give your own with --check.",
        )
        self.file, self.commands = file, commands


def project_checks(registry: Registry, folder: Path) -> tuple[str, ...]:
    file = find_project_file(folder)
    checks = read_project_settings(file).checks if file else ()
    if file and checks and not registry.is_trusted(file, checks):
        raise UntrustedError(file, checks)
    return checks


def accept(home: Home, shown: UntrustedError) -> None:
    """Exactly what was shown, whatever the file says by now."""
    with Registry(home) as registry:
        registry.trust(shown.file, shown.commands)
