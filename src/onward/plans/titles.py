"""Titles for the commits and the pull request of a plan."""

import re

from onward.model.plan import PlanFile, PlanTask

# A line that starts with a word, after any bullet and box, and is not a field such as `After:`.
_PROSE = re.compile(
    r"(?im)^ *(?:[-*+] +|\d+[.)] +)?(?:\[[ x]\] +)?(?!(?:after|check|agent|model) *:)"
    r"(`?[^\W\d_].*(?:\n *(?!\w+:)[^\W\d].*)*)"
)
_EMPTY_HEADINGS = ("plan", "tasks", "todo")


def task_title(task: PlanTask) -> str:
    """Return the task's title. If that is only its name, add the first sentence of its text."""
    name = task.name.casefold()
    if any(part.strip() != name for part in task.title.casefold().split(":")):
        return task.title
    found = _PROSE.search(_before_code(task.text))
    sentence = " ".join(found[1].split()).partition(". ")[0].removesuffix(".") if found else ""
    return f"{task.name}: {sentence}" if sentence.casefold() not in ("", name) else task.title


def plan_heading(file: PlanFile) -> str | None:
    """Return the top heading of the plan's file, unless it says nothing about the work."""
    found = re.search(r"(?m)^# +(\S.*?)[\s#]*$", _before_code(file.context))
    return found[1] if found and found[1].casefold() not in _EMPTY_HEADINGS else None


def _before_code(text: str) -> str:
    return re.split("```|~~~|<!--", text, maxsplit=1)[0]
