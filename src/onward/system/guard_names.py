"""The names under which a guarded session is stored.

The guard's hook reads this at every prompt, so it imports nothing.
"""

TASKS_FOLDER = "tasks"  # in the state folder. A guarded session has a folder there, like a task
SUBJECT_PREFIX = "guard-"
# In a session's folder. The hook holds the first while it works, and writes the second each time.
HOOK_LOCK, HOOK_MEMORY = "hook.lock", "hook.json"


def subject_of(session: str) -> str:
    """Return the id under which a guarded session has its history and its folder."""
    return SUBJECT_PREFIX + session


def is_guarded_session(subject: str) -> bool:
    """Return whether the id is a guarded session's. Commands such as `check` do not take those."""
    return subject.startswith(SUBJECT_PREFIX)
