"""Times as reports give them."""

from datetime import UTC, datetime

_LATEST = 200_000_000_000  # a damaged record may give any time, and datetime has a range


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(min(max(timestamp, 0), _LATEST), 3), UTC)
