"""A charter: what was agreed before the work began, and rules for deciding on it."""

from enum import StrEnum

from msgspec import Struct


class Action(StrEnum):
    CONSUME = "CONSUME"
    CONTINUE = "CONTINUE"
    RETRY = "RETRY"
    POLL = "POLL"
    ESCALATE = "ESCALATE"


class Condition(Struct, frozen=True):
    field: str
    value: str
    equal: bool = True


class Rule(Struct, frozen=True):
    conditions: tuple[Condition, ...]
    action: Action

    def matches(self, facts: dict[str, str | None]) -> bool:
        """Return whether every condition is true.

        A condition on a verdict that was not made is false, whether it has `==` or `!=`.
        """
        return all(
            facts[test.field] is not None and (facts[test.field] == test.value) == test.equal
            for test in self.conditions
        )

    def names(self, status: str) -> bool:
        return Condition("status", status) in self.conditions


class Charter(Struct, frozen=True):
    request: str = ""
    decisions: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
