"""Starts the modules beside it, and then runs the `sitecustomize` that this one hides, if any.

Every Python of a check runs this file as it starts. Even Python 2 must be able to read it.
"""

import os
import sys

if __name__ == "sitecustomize":
    if sys.hexversion >= 0x03070000:
        __import__("onward_probe").start()
        if "ONWARD_HIDDEN_FILES" in os.environ:
            __import__("onward_hider").start()
    sys.path[:] = [each for each in sys.path if not each.endswith("/evidence/results/probes")]
    _this = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", _this)
