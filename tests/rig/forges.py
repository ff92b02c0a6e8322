"""A forge's adapter, in the test's own process."""

from onward.forges.finding import find_forge
from onward.system.home import Home


def forge_of(machine):
    """Returns the adapter that Onward would find in this machine's project."""
    home = Home(machine.state, machine.home / ".config/onward/config.toml", machine.env)
    return find_forge(home, machine.git("remote", "get-url", "origin").strip(), machine.project)
