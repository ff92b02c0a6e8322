"""Reading a plan's file, in any of the formats that people already write plans in."""

from onward.plans.reading.rereading import with_stored_names
from onward.plans.reading.whole_file import parse_plan, read_plan

__all__ = ["parse_plan", "read_plan", "with_stored_names"]
