"""What the guard is asked at the end of a turn, what it answers, and what it knows of a session."""

from msgspec import Struct
from msgspec.structs import replace

from onward.model.entries import Occasion, TurnJudged, VerdictGiven
from onward.model.history import History, only
from onward.model.holds import Hold
from onward.model.options import AgentName
from onward.model.task import TrackedFiles


class Turn(Struct, frozen=True, kw_only=True):
    """One prompt and the agent's work on it, at a moment when the agent wants to stop."""

    agent: AgentName
    session: str
    transcript: str | None
    folder: str  # where the session began, wherever the agent has gone since
    id: str  # stays the same when the agent is sent back
    message: str  # the agent's last
    # None if it was not noted. After a turn that was interrupted, and so never judged, this and
    # the next two are still those of that turn's prompt.
    tree_at_prompt: str | None
    began: float | None = None  # when the prompt arrived
    commit_at_prompt: str | None = None  # HEAD then. Without it, git's reflog is asked
    tree: str | None = None  # now. If it differs from the prompt's, the guard looks for itself
    may_send_back: bool = True  # False once the agent has had its chances


class Answer(Struct, frozen=True):
    """What the guard says at the end of a turn. With neither field, it is silent."""

    send_back: str | None = None  # for the agent, which then goes on
    note: str | None = None  # for the person. Beside `send_back`, it says what is wrong
    has_verified_claims: bool = False  # the message makes claims, and each of them is verified


class GuardedSession(Struct, frozen=True):
    """A session of which the guard has judged at least one turn."""

    history: History

    @property
    def turns(self) -> list[TurnJudged]:
        return only(self.history.entries, TurnJudged)

    @property
    def latest(self) -> TurnJudged:
        return self.turns[-1]

    @property
    def id(self) -> str:
        return self.latest.session

    @property
    def agent(self) -> AgentName:
        return self.latest.agent

    @property
    def folder(self) -> str:
        return self.latest.folder

    @property
    def first_tree(self) -> str | None:
        """The folder's files before the first turn that was judged."""
        return next(filter(None, (turn.tree_at_prompt for turn in self.turns)), None)

    @property
    def tracked(self) -> TrackedFiles:
        """What a task that adopts the session starts from."""
        return TrackedFiles(self.first_tree, self.first_tree, self.latest.byproducts)

    @property
    def verdicts(self) -> list[VerdictGiven]:
        """Each turn's verdict, as an entry for a task's history.

        Holds are looked for only once the checks pass. Until then the earlier ones still stand,
        unless the files are back to what they were before those were found.
        """
        entries: list[VerdictGiven] = []
        holds: tuple[Hold, ...] = ()
        without_holds: set[str | None] = set()  # trees
        for turn in self.turns:
            verdict = turn.verdict
            without_holds |= set() if holds else {turn.tree_at_prompt} - {None}
            has_looked = verdict.holds or verdict.passes_its_checks
            holds = verdict.holds if has_looked or verdict.tree in without_holds else holds
            verdict = replace(verdict, holds=holds)
            entries.append(VerdictGiven(verdict, Occasion.TURN, id=turn.id, at=turn.at))
        return entries
