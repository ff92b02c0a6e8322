"""The shell in a terminal, and what has become of the last thing typed into it."""

import shlex
import shutil
from collections.abc import Mapping

from onward.model.errors import ErrorKind, OnwardError


def shell_command(env: Mapping[str, str]) -> list[str]:
    """Return the command for a bash that reads no start-up files.

    They could undo the environment of whoever created the terminal.
    """
    bash = shutil.which("bash", path=env.get("PATH")) or shutil.which("bash")
    if bash is None:
        advice = "Install it with your system's package manager."
        raise OnwardError(ErrorKind.NO_SHELL, "A terminal needs bash, and there is none.", advice)
    return [bash, "--norc", "--noprofile", "+H", "-i"]  # +H: `!` is not for history


def shell_environment(env: Mapping[str, str], nonce: str) -> dict[str, str]:
    """Return the shell's environment, set up so that Onward can recognise its prompts.

    Each prompt is marked with the last exit code, and with a nonce that programs do not know.
    """
    mark = rf"printf '\033]133;D;%s;{nonce}\007' $?"
    more = rf"\[\e]133;D;;{nonce}\a\]> "
    start = rf"\e]133;C;{nonce}\a"
    set_up = (
        f"export -n PROMPT_COMMAND PS0 PS1 PS2; PROMPT_COMMAND={shlex.quote(mark)}; PS1='$ '; "
        f"PS0='{start}'; PS2='{more}'; unset HISTFILE TMOUT; "
        "bind 'set enable-bracketed-paste on' 'set enable-active-region off' 2>/dev/null; "
        f"true; {mark}"
    )
    kept = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
    quiet = {"BASH_SILENCE_DEPRECATION_WARNING": "1"}  # or Apple's bash advertises zsh
    return kept | quiet | {"TERM": "xterm-256color", "HISTFILE": "", "PROMPT_COMMAND": set_up}


class Turn:
    """Tracks whether the last text that was sent has finished, and with which exit code.

    A prompt may be that of an earlier command, with ours typed ahead and still to run. So a prompt
    ends the turn at once only if the shell was idle at the send. Otherwise the turn ends when the
    shell is next idle.
    """

    def __init__(self) -> None:
        self.at_prompt = False
        self.wants_more = False
        self.is_accepting = False  # the shell has been given a line, and not yet begun it
        self.has_ended = False
        self.exit_code: int | None = None
        self._is_idle = self._has_its_code = False
        self._ends_at_next_prompt = True
        self._went_to_a_program = False
        self._is_blank = True
        self._prompted_with: int | None = None

    def sent(self, text: bytes, lines: int) -> None:
        is_idle, at_prompt = self._is_idle, self.at_prompt
        self.typed(lines)
        self._ends_at_next_prompt, self._went_to_a_program = is_idle and lines == 1, not at_prompt
        # After an empty line or a comment, the shell repeats the code before it.
        starts = {line.strip()[:1] for line in text.splitlines()}
        self._is_blank = is_idle and starts <= {b"", b"#"}
        self.has_ended, self.exit_code, self._prompted_with = False, None, None
        self._has_its_code = False

    def typed(self, lines: int) -> None:
        self._is_idle = False
        if lines:
            self.left_prompt()

    def left_prompt(self) -> None:
        self.at_prompt = self.wants_more = False

    def prompted(self, exit_code: int | None) -> None:
        self.is_accepting = False
        self.at_prompt, self.wants_more, self._prompted_with = True, exit_code is None, exit_code
        if self._ends_at_next_prompt:
            self._ends_at_next_prompt = False
            self.shell_is_idle()

    def shell_is_idle(self) -> None:
        if self.at_prompt and self._prompted_with is not None and not self._has_its_code:
            self.has_ended = self._has_its_code = self._is_idle = True
            self.exit_code = None if self._is_blank else self._prompted_with

    def program_prompts(self) -> None:
        """End the turn at a REPL's prompt, without an exit code.

        If the program was no REPL after all, the shell's exit code follows.
        """
        self.has_ended = self.has_ended or self._went_to_a_program
