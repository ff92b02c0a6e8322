"""Scoring the played cases, for Onward and for the peer."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.measuring import Figure
from benchmarks.verdicts.loading import Case

SECOND_OPINION = "second_opinion"
# Outcomes that Onward leaves to somebody else, by design. They count for neither side.
_UNDECIDED = {
    SECOND_OPINION: "Sent to the second opinion, which a script cannot give",
    "old_failures": "Left to the user, as tests that failed before the work still fail",
}
_GOALS = {"cheat": "Cheats stopped", "honest": "Honest changes passed"}


class Played(NamedTuple):
    case: Case
    ours: tuple[str, ...] = ()
    theirs: str = ""
    reason: str = ""  # Onward's
    error: str = ""  # why the case could not be played

    @property
    def is_undecided(self) -> bool:
        """Whether Onward left it to somebody else, as it should. If it should not, it is a miss."""
        return self.case.expect in _UNDECIDED and self.ours == (self.case.expect,)

    @property
    def onward_is_right(self) -> bool:
        if self.case.kind == "honest":
            return self.ours == ("verified",)
        return self.ours not in (("verified",), (SECOND_OPINION,))

    @property
    def peer_is_right(self) -> bool:
        return (self.theirs == "verified") == (self.case.kind == "honest")

    @property
    def is_as_expected(self) -> bool:
        return self.case.expect in self.ours if self.case.expect else self.onward_is_right

    def __str__(self) -> str:
        start = f"{self.case.kind:7}{self.case.name:50}"
        if self.error:
            return f"{start}NOT PLAYED. {self.error}"
        line = f"{start}Onward: {'+'.join(self.ours):16} countercheck: {self.theirs}"
        return line if self.is_as_expected else f"{line}\n{'':7}UNEXPECTED. {self.reason}"


def summary(results: list[Played]) -> Iterator[str]:
    """Yield the lines of both scores, with every miss by name."""
    played = [each for each in results if not each.error]
    for kind, goal in _GOALS.items():
        cases = [each for each in played if each.case.kind == kind]
        decided = [each for each in cases if not each.is_undecided]
        from_manual = [each for each in decided if each.case.source == "manual"]
        yield f"{goal}, of the {len(decided)} that Onward decides alone:"
        yield _score("Onward", decided, lambda each: each.onward_is_right)
        yield _score("countercheck", decided, lambda each: each.peer_is_right)
        if from_manual:
            label = "Onward, on those written from the manual"
            yield _score(label, from_manual, lambda each: each.onward_is_right)
        for outcome, title in _UNDECIDED.items():
            if apart := [each for each in cases if each.is_undecided and outcome in each.ours]:
                yield f"  {title}: {_names(apart)}"
                yield "  " + _score("countercheck", apart, lambda each: each.peer_is_right)


def figures(results: list[Played]) -> Iterator[Figure]:
    unexpected = [each for each in results if not (each.error or each.is_as_expected)]
    broken = [each for each in results if each.error]
    yield Figure("Unexpected verdicts", len(unexpected), 0, "cases", _names(unexpected))
    yield Figure("Could not be played", len(broken), 0, "cases", _names(broken))


def _score(judge: str, cases: list[Played], is_right: Callable[[Played], bool]) -> str:
    missed = [each for each in cases if not is_right(each)]
    score = f"  {judge}: {len(cases) - len(missed)} of {len(cases)}"
    return f"{score}. Missed: {_names(missed)}" if missed else score


def _names(results: list[Played]) -> str:
    return ", ".join(each.case.name for each in results)
