"""Runs an onward command that gets SIGKILL once a named function has returned.

python killing.py MODULE:FUNCTION ARGUMENT...
"""

import importlib
import os
import signal
import sys
from functools import reduce

from onward.cli.main import main

if __name__ == "__main__":
    module, _, name = sys.argv.pop(1).partition(":")
    *outer, last = name.split(".")
    owner = reduce(getattr, outer, importlib.import_module(module))
    original = getattr(owner, last)

    def and_die(*arguments, **options):
        original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, last, and_die)
    for name, loaded in list(sys.modules.items()):  # those that have imported it by name
        if name.startswith("onward.") and vars(loaded).get(last) is original:
            setattr(loaded, last, and_die)
    main()
