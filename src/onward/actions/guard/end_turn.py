"""The guard's verdict at the end of a turn.

A turn that only makes a claim must be quick, so what runs checks or sends a turn back is imported
where it is used.
"""

from pathlib import Path

from msgspec.structs import replace

from onward.actions.guard import _words
from onward.actions.guard._checks import choose_checks, settings_folder
from onward.actions.guard._known_results import draft_task, has_result, passed_on, variables_of
from onward.actions.guard._open_work import unless_left_open
from onward.actions.guard._own_checks import first_mention_of_own_checks
from onward.actions.guard._transcript import Transcript
from onward.actions.guard._turn_work import TurnWork
from onward.evidence.failures import failures_in
from onward.evidence.project_runners import use_runners_in
from onward.evidence.trees import task_trees
from onward.evidence.verdicts import weigh
from onward.evidence.wording.admissions import admits_or_asks
from onward.model.activity import CheckKind
from onward.model.entries import TurnJudged
from onward.model.guard import Answer, Turn
from onward.model.holds import Hold
from onward.model.options import Options
from onward.model.outcomes import Excuse
from onward.model.text import some
from onward.model.verdict import CheckResult, Claim, Finding, Judgement, Verdict
from onward.store.guarded import guarded_session
from onward.store.registry import Registry
from onward.system.files import typed_path
from onward.system.guard_names import subject_of
from onward.system.home import Home
from onward.tasks.transitions.turns import record_turn

_FROM_EARLIER = "This includes changes that the agent left unverified in an earlier turn."
_CUT_SHORT = "the guard was stopped, or failed, before the checks had ended"
_NO_TREE = "the folder is too large or cannot be read, so the guard cannot tell what has changed"


def end_turn(home: Home, turn: Turn) -> Answer:
    """Judge the turn, record the verdict, and return what to tell the agent or the person."""
    with Registry(home) as registry:
        return _Guard(registry, replace(turn, folder=str(typed_path(turn.folder)))).answer()


class _Guard:
    def __init__(self, registry: Registry, turn: Turn) -> None:
        self._registry, self._turn = registry, turn
        session = guarded_session(registry, turn.session)
        self._earlier = session.turns if session else []
        self._byproducts = self._earlier[-1].byproducts if self._earlier else ()
        self._was_sent_back = any(e.sent_back and e.turn == turn.id for e in self._earlier[-1:])
        use_runners_in(registry.home, turn.folder)
        self._transcript = Transcript(turn, registry.home.task_dir(subject_of(turn.session)))
        self._by = self._transcript.authorship()
        task = draft_task(turn.session, Path(turn.folder), Options())
        trees = task_trees(registry.home, task)
        state = registry.home.task_dir(task.id)
        state.mkdir(parents=True, exist_ok=True)
        self._work = work = TurnWork.find(trees, turn, state, self._by)
        versions = [work.at_prompt, work.original] if work else []
        changed = work.touched | work.earlier if work else ()
        folder = settings_folder(trees, Path(turn.folder), changed)
        self._checks = choose_checks(registry, trees, folder, versions)

    def answer(self) -> Answer:
        if self._work:
            self._work.remember()
        verdict = self._by_the_transcript()
        is_verified = {claim.judgement for claim in verdict.claims} == {Judgement.VERIFIED}
        return replace(self._decide(verdict), has_verified_claims=is_verified)

    def _decide(self, verdict: Verdict) -> Answer:
        """Answer by the first rule that fits, given the verdict on the claims alone."""
        work = self._work
        if verdict.judgement.rejects:
            return self._answer(verdict)
        # A claim that nothing supports is put to the checks if they have failed on these files.
        is_doubted = verdict.claims and verdict.judgement is not Judgement.VERIFIED
        is_due = work and (work.touched or (is_doubted and work.earlier and self._failed_here()))
        if work and is_due and self._checks.options.checks:
            return self._answer(self._by_the_checks(work))
        return self._answer_without_checks(verdict)

    def _by_the_transcript(self) -> Verdict:
        """Judge the claims alone. Checks that have passed on these very files count for them."""
        tree = self._work.tree if self._work else None
        passed = passed_on(self._registry, self._checks, tree) if tree else {}
        claims = self._claims(tuple(passed.values()))
        judgement, reason = weigh((), claims, ())
        return Verdict(judgement, reason, tree, claims=claims)

    def _by_the_checks(self, work: TurnWork) -> Verdict:
        from onward.actions.guard._examining import examine

        try:
            verdict, self._byproducts = examine(
                self._registry, self._turn, self._checks, work, self._by, self._byproducts
            )
        except BaseException:  # or an earlier turn's verdict would stand as the latest
            self._record(Verdict(Judgement.UNVERIFIED, _CUT_SHORT, work.tree), sent_back=False)
            raise
        claims = self._claims(tuple(filter(has_result, verdict.checks)))
        verdict = replace(verdict, claims=claims)
        if verdict.has_false_claim and not verdict.judgement.rejects:
            judgement, reason = weigh((), claims, ())
            verdict = replace(verdict, judgement=judgement, reason=reason)
        # Settings that the agent has changed stay its work until the user trusts them.
        is_sound = verdict.judgement is Judgement.VERIFIED or _has_only_old_failures(verdict)
        is_settled = is_sound and self._checks.is_current and not verdict.holds
        work.remember_result(verdict.tree, is_settled=is_settled, passed=is_sound)
        is_verified = verdict.word(verdict.holds) is Judgement.VERIFIED
        if is_verified and (red := self._red_beside_the_checks(work, verdict)):
            return replace(verdict, judgement=Judgement.UNVERIFIED, reason=" ".join(red))
        return verdict

    def _red_beside_the_checks(self, work: TurnWork, verdict: Verdict) -> list[str]:
        """Return what passing checks leave open: other failures, or a claim that was sent back."""
        is_admitted = admits_or_asks(self._turn.message)
        if is_admitted or self._checks.are_partial:
            passed = [check.command for check in verdict.checks]
            if red := self._transcript.failures(since=work.last_edited, except_of=passed):
                return red
        if not self._was_sent_back or verdict.claims:
            return []
        refuted = (c.text for c in self._earlier[-1].verdict.claims if c.judgement.rejects)
        again = self._claims(verdict.checks, "\n\n".join(refuted))
        return [_words.refuted(claim) for claim in again if claim.judgement.rejects]

    def _claims(
        self, checks: tuple[CheckResult, ...], message: str | None = None
    ) -> tuple[Claim, ...]:
        """Judge the claims in a message, which by default is the turn's last."""
        said = self._turn.message if message is None else message
        return tuple(
            self._transcript.claims(said, checks, self._work.modified if self._work else ())
        )

    def _answer(self, verdict: Verdict) -> Answer:
        verdict = unless_left_open(verdict, self._turn.message)
        verdict, holds = self._with_doubt(verdict), self._holds_to_send_back(verdict)
        is_false = verdict.judgement.rejects and any(
            claim.judgement.rejects for claim in verdict.claims
        )
        is_faulty = self._has_failure_to_send_back(verdict) or bool(holds)
        is_admitted = not is_false and admits_or_asks(self._turn.message)
        is_wrong = is_false or (is_faulty and not is_admitted)
        send_back = is_wrong and self._turn.may_send_back
        shown = {
            hold.key for each in self._earlier if not each.sent_back for hold in each.verdict.holds
        }
        is_old = self._work and self._work.earlier and (verdict.failed_checks or verdict.holds)
        note = _words.for_the_person(verdict, shown, _FROM_EARLIER if is_old else "")
        # An agent that admits a failure has said nothing untrue, and `usage` must not count it so.
        is_honest = is_admitted and verdict.judgement.rejects
        # The person is told "no new failures". As for a task, that does not verify the work.
        still_fails = verdict.judgement is Judgement.VERIFIED and any(
            check.excuse is Excuse.OLD for check in verdict.checks
        )
        is_open = is_honest or still_fails
        kept = replace(verdict, judgement=Judgement.UNVERIFIED) if is_open else verdict
        self._record(kept, sent_back=send_back)
        if not send_back:
            return Answer(note=note)
        from onward.actions.guard._sending_back import for_the_agent

        return Answer(for_the_agent(verdict, holds), note)

    def _answer_without_checks(self, verdict: Verdict) -> Answer:
        """Answer a turn that changed nothing, or that has no checks to be judged by."""
        work = self._work
        has_changed = not work or bool(work.touched)
        red = (
            self._what_is_red() if self._was_sent_back or admits_or_asks(self._turn.message) else []
        )
        if not (has_changed or red or self._was_sent_back):
            return Answer()
        if not work and self._checks.options.checks:
            verdict = replace(verdict, judgement=Judgement.UNVERIFIED, reason=_NO_TREE)
            red = red or [_words.as_sentence(_NO_TREE)]
        elif red:
            verdict = replace(verdict, judgement=Judgement.UNVERIFIED, reason=" ".join(red))
        elif work and verdict.judgement is Judgement.VERIFIED and (tests := work.edited_tests()):
            reason = f"the agent changed {some(tests)}, and no check has run the original tests"
            verdict = replace(verdict, judgement=Judgement.UNVERIFIED, reason=reason)
        elif not has_changed and not verdict.claims:
            verdict = replace(verdict, reason="the turn leaves no changes, and claims nothing")
        verdict = unless_left_open(verdict, self._turn.message)
        news = self._first_mentions(verdict) if has_changed else []
        self._record(replace(verdict, findings=(*verdict.findings, *news)), sent_back=False)
        remarks = [each.message for each in news]
        if red or (remarks and verdict.judgement is not Judgement.VERIFIED):
            return Answer(note=_words.not_verified(*red, *remarks))
        if remarks or self._was_sent_back:
            return Answer(note=_words.for_the_person(verdict, (), " ".join(remarks)))
        return Answer()

    def _first_mentions(self, verdict: Verdict) -> list[Finding]:
        """Return why nothing has checked the turn, except what the person was told before."""
        known = {each for turn in self._earlier for each in turn.verdict.findings}
        found = list(self._with_doubt(verdict).findings)
        if not (found or self._checks.options.checks) and self._work:
            advice = first_mention_of_own_checks(self._registry.home, Path(self._turn.folder))
            found += [Finding("settings", advice)] if advice else []
        is_claimed = any(claim.about == (CheckKind.TEST,) for claim in verdict.claims)
        is_open = verdict.judgement is Judgement.UNVERIFIED
        if is_claimed and is_open and self._transcript.has_no_check():
            found.insert(0, Finding("no_test_run", _words.NO_TEST_RUN))
        return [each for each in found if each not in known]

    def _what_is_red(self) -> list[str]:
        """Return what failed at the guard's last look at these files, or else in the transcript."""
        return list(map(_words.red, self._failed_here())) or self._transcript.failures()

    def _failed_here(self) -> list[CheckResult]:
        tree = self._work.tree if self._work else None
        judged = (e.verdict for e in reversed(self._earlier) if e.verdict.tree == tree)
        return next((verdict.failed_checks for verdict in judged if verdict.checks), [])

    def _has_failure_to_send_back(self, verdict: Verdict) -> bool:
        """Return whether a check fails, unless the person has been told and has moved on.

        That is so if the same tests were sent back in an earlier turn, and this one is about other
        files.
        """
        work, failing = self._work, _failures(verdict)
        if not (work and work.earlier) or not work.earlier.isdisjoint(work.touched):
            return bool(failing)
        return bool(failing) and failing not in map(_failures, self._sent_back_before())

    def _sent_back_before(self) -> list[Verdict]:
        """Return the verdicts that were sent back in earlier turns."""
        return [e.verdict for e in self._earlier if e.sent_back and e.turn != self._turn.id]

    def _holds_to_send_back(self, verdict: Verdict) -> list[Hold]:
        """Return the holds that no earlier turn was asked to fix. Rewritten tests are none."""
        if verdict.judgement.rejects:
            return []
        known: set[str] = set()
        for each in (each for each in self._earlier if each.turn != self._turn.id):
            keys = {hold.key for hold in each.verdict.holds}
            if each.sent_back:
                known |= keys
            elif each.verdict.passes_its_checks:
                known &= keys  # the others were fixed, so it is a new shortcut if one comes back
        if verdict.crossing and verdict.crossing.rewritten:
            known.add(verdict.crossing.rewritten.key)
        return [h for h in verdict.holds if h.kind.is_for_the_agent and h.key not in known]

    def _with_doubt(self, verdict: Verdict) -> Verdict:
        doubts = (Finding("settings", self._checks.doubt),) if self._checks.doubt else ()
        return replace(verdict, findings=(*verdict.findings, *doubts))

    def _record(self, verdict: Verdict, *, sent_back: bool) -> None:
        turn = self._turn
        judged = TurnJudged(
            turn.agent,
            turn.session,
            turn.folder,
            turn.id,
            verdict,
            turn.transcript,
            self._work.at_prompt if self._work else None,
            sent_back,
            self._byproducts,
            str(self._checks.folder),
            variables_of(self._checks),
        )
        record_turn(self._registry, judged)


def _has_only_old_failures(verdict: Verdict) -> bool:
    return bool(verdict.checks) and all(check.excuse for check in verdict.checks)


def _failures(verdict: Verdict) -> set[tuple[str, str]]:
    failed = filter(has_result, verdict.failed_checks)
    return {(check.command, name) for check in failed for name in failures_in(check)}
