"""Reading when a usage limit resets from an agent's error message."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_EPOCH = re.compile(r"\|\s*(\d{10})(?:\d{3})?\b")
_IN = re.compile(r"(?:again|resets?) in ((?:\d+ ?[a-z]+,? ?(?:and )?)+)", re.I)
_AT = re.compile(
    r"(?:again|resets?)(?: (?:at|on))? (?P<day>[a-z]{3,9}\b[^()·\n]{0,20}?)?"
    r"(?P<time>\d{1,2}(?::\d\d)?\s?[ap]m|\d{1,2}:\d\d)(?: ?\(?(?P<zone>UTC|[a-z]+/[\w/+-]+))?",
    re.I,
)
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
# A time that is just past is the one meant, not the same time tomorrow: the clocks differ.
_JUST_PAST = timedelta(minutes=10)


def reset_time(message: str, now: float) -> float | None:
    if epoch := _EPOCH.search(message):
        return float(epoch[1])
    if span := _IN.search(message):
        parts = re.findall(r"(\d{1,4}) ?([dhms])", span[1].lower())
        return now + sum(int(number) * _UNITS[unit] for number, unit in parts) if parts else None
    found = _AT.search(message)
    try:
        return (
            _next_occurrence(found["day"] or "", found["time"], _zone(found["zone"]), now)
            if found
            else None
        )
    except (ValueError, OverflowError, ZoneInfoNotFoundError):
        return None


def _zone(name: str | None) -> tzinfo:
    from dateutil import tz

    return ZoneInfo(name) if name else tz.tzlocal()


def _next_occurrence(day: str, time: str, zone: tzinfo, now: float) -> float:
    from dateutil import parser

    current = datetime.fromtimestamp(now, zone)
    today = current.replace(hour=0, minute=0, second=0, microsecond=0)
    if day.lower().startswith("tomorrow"):
        day, today = "", today + timedelta(days=1)
    moment = parser.parse(f"{day} {time}", default=today)
    if moment < current - _JUST_PAST and not re.search(r"\d{4}", day):
        if re.search(r"\d", day):  # a date with no year is in the next only around New Year
            moment = moment.replace(year=moment.year + ((current - moment).days > 300))
        else:
            moment += timedelta(days=7 if day else 1)
    return moment.timestamp()
