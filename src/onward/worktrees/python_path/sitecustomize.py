"""Starts `onward_redirect`, and then runs the `sitecustomize` that this one hides, if any.

Onward puts this folder on PYTHONPATH, so every Python of a task runs this file as it starts,
whichever virtual environment it is from. Even Python 2 must be able to read it.
"""

import sys

if __name__ == "sitecustomize":
    if sys.hexversion >= 0x03070000:
        __import__("onward_redirect").start()
    sys.path[:] = [each for each in sys.path if not each.endswith("/onward/worktrees/python_path")]
    _this = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", _this)
