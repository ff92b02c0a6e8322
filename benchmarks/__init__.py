import os

os.environ["COLD_STARTS"] = "1"  # before the rig is imported: a command's start is part of its time
