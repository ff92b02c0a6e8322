"""The value of a flag such as `--since`: an age or a date."""

import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class PastMoment(click.ParamType[float]):
    """An age such as `7d`, or a date in local time. The value is in seconds since the epoch."""

    name = "age"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdwHDW])", "0s" if text == "0" else text):
            return max(0.0, time.time() - float(age[1]) * _SECONDS[age[2].lower()])
        with suppress(ValueError, OverflowError, OSError):
            return max(0.0, datetime.fromisoformat(text).timestamp())
        advice = "give an age such as 12h, 7d or 4w, or a date such as 2026-03-14."
        return self.fail(advice, param, ctx)
