"""What `doctor` tests on a machine whose settings have `[fleet]`."""

from onward.fleet.extra import require_extra
from onward.fleet.keys import keys_in_settings, require_listed
from onward.model.text import count
from onward.system.home import Home


def fleet_health(home: Home) -> str:
    """Return a line about the fleet, or raise what keeps this machine from taking part in it."""
    require_extra()
    from onward.fleet.status import fleet_status

    keys = keys_in_settings(home)
    require_listed(home, keys, as_worker=keys.own in keys.workers)
    found = fleet_status(home)
    return f"{found.server} (namespace {found.namespace}), {count(len(found.workers), 'worker')}"
