"""A settings file means the same with another letter case, stray spaces or Windows' habits."""

import pytest

from onward.model.activity import CheckKind
from onward.settings.files import read_people, read_project_settings

USERS = """login = "alice"
gitea_writers = ["bob"]
keys_url = "https://git.example.com/$login.keys"
[claude]
model = "opus"
[fleet]
server = "127.0.0.1:7233"
key = "~/.ssh/fleet"
senders = ["senders.pub"]
[[runners]]
name = "qa"
commands = "./qa"
kind = "lint"
"""


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ('"alice"', '"alice "'),
        ('["bob"]', '" bob"'),
        ('"https://git.example.com/$login.keys"', '" https://git.example.com/$login.keys "'),
        ('"opus"', '" opus "'),
        ('"127.0.0.1:7233"', '"127.0.0.1:7233 "'),
        ('"~/.ssh/fleet"', '" ~/.ssh/fleet"'),
        ('"senders.pub"', '"senders.pub "'),
        ("[fleet]", "[ Fleet ]"),
        ("commands", "Commands"),
        ('"lint"', '" Lint"'),
        ("\n", " \r\n"),
        ("login =", "\ufeffLogin ="),
    ],
)
def test_a_slip_changes_nothing(tmp_path, clean, typed):
    (tmp_path / "clean.toml").write_text(USERS)
    (tmp_path / "typed.toml").write_bytes(USERS.replace(clean, typed).encode())

    settings = read_people(tmp_path / "typed.toml")

    assert settings == read_people(tmp_path / "clean.toml")
    assert (settings.login, settings.runners[0].kind) == ("alice", CheckKind.LINT)


def test_spaces_stay_where_they_may_be_meant(tmp_path):
    file = tmp_path / ".onward.toml"
    file.write_text('base = " main "\nenv = { key = " a " }\ntest_paths = ["a\\\\ "]\n')

    settings = read_project_settings(file)

    assert (settings.base, settings.env, settings.test_paths) == ("main", {"key": " a "}, ("a\\ ",))
