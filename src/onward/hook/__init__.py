"""`onward-hook`: the guard's front door, which an agent runs at each prompt and each stop.

Most turns change nothing, and must cost almost nothing. So these modules import only a few quick
parts of the standard library, and leave the rest of Onward until there is something to judge.
"""
