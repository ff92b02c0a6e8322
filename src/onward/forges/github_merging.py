"""Merging one exact head on GitHub, within the base's rules.

GitHub lets an administrator's token merge past those rules without a word. So Onward looks at them
first, and asks for a merge only if nothing that it can see is in the way.
"""

import time
from urllib.parse import quote

from onward.forges import github_records as records
from onward.forges.api import ForgeError
from onward.forges.github_checks import Checks, with_required
from onward.forges.github_people import People
from onward.forges.github_pulls import Pulls
from onward.forges.github_rules import Requirements, all_requirements_of
from onward.model.errors import ErrorKind, OnwardError
from onward.model.pull import CheckState, Merge, MergeOutcome
from onward.model.remedies import Remedy
from onward.model.text import one_line, some

_PAUSES = (0.2, 0.5, 1, 2, 4, 8)  # seconds between looks at what GitHub does in the background
# What a refusal means, by the first of these words that it has.
_REFUSALS = {
    "head branch was modified": MergeOutcome.HEAD_MOVED,
    "draft": MergeOutcome.IS_DRAFT,
    "status check": MergeOutcome.NEEDS_CHECKS,
    "review": MergeOutcome.NEEDS_REVIEWS,
    "approv": MergeOutcome.NEEDS_REVIEWS,
    "conversation": MergeOutcome.NEEDS_REVIEWS,
    "up to date": MergeOutcome.NEEDS_BASE,
    "out of date": MergeOutcome.NEEDS_BASE,
    "base branch was modified": MergeOutcome.NOT_READY,
    "not mergeable": MergeOutcome.NOT_READY,
    "conflict": MergeOutcome.NOT_READY,
    "in progress": MergeOutcome.NOT_READY,
}


class Merging(Pulls, Checks, People):
    def merge(self, number: int, head: str, style: str) -> Merge:
        pull = self._examined(number)
        if pull.head.sha != head:
            return Merge(MergeOutcome.HEAD_MOVED)
        if pull.merged_at:
            return Merge(MergeOutcome.MERGED)
        if pull.state != "open":
            raise self._merge_refused(number, "It is closed")
        if self._is_queued(pull):
            return Merge(MergeOutcome.QUEUED)
        record = self._record()
        is_admin = not record.permissions or record.permissions.admin
        needs = all_requirements_of(self._reader, self._repo, pull.base.ref, is_admin=is_admin)
        if obstacle := self._obstacle(pull, needs):
            return obstacle
        if style in needs.barred_styles:
            style = next((s for s in record.merge_styles if s not in needs.barred_styles), style)
        # A queue that is set in a branch's protection shows nowhere, and must not be passed by.
        may_queue = needs.has_queue or (is_admin and needs.is_protected)
        return self._once(
            lambda: self._ask_to_merge(number, head, style, needs, may_queue=may_queue),
            lambda: self._effect_of_merge(number, head),
        )

    def _examined(self, number: int) -> records.Pull:
        """Return the pull request, giving GitHub a moment to find out whether it can be merged."""
        for pause in _PAUSES[:3]:
            pull = self._pull(number)
            if pull.state != "open" or pull.mergeable is not None or not pull.mergeable_state:
                return pull
            time.sleep(pause)
        return self._pull(number)

    def _obstacle(self, pull: records.Pull, needs: Requirements) -> Merge | None:
        state = pull.mergeable_state
        if pull.draft:
            return Merge(MergeOutcome.IS_DRAFT)
        if pull.mergeable is False or state == "dirty":
            return Merge(MergeOutcome.NOT_READY, "It has a conflict with its base.")
        checks = with_required(self.checks(pull.head.sha), needs.checks)
        unmet = [each for each in checks if each.state is not CheckState.PASSED]
        if names := [each.name for each in unmet if each.is_required]:
            return Merge(MergeOutcome.NEEDS_CHECKS, f"Not passed yet: {some(names)}.")
        if needs.approvals and not self._is_approved(pull.number, needs.approvals):
            return Merge(MergeOutcome.NEEDS_REVIEWS, "It lacks the approvals that its base needs.")
        if state == "unknown" and needs.is_protected:
            return Merge(MergeOutcome.NOT_READY, "GitHub has not looked at it yet.")
        if state == "behind" and not needs.has_queue:
            return Merge(MergeOutcome.NEEDS_BASE)
        if state == "blocked" and not needs.has_queue:
            is_checks = unmet and not needs.checks  # the required ones may be hidden
            outcome = MergeOutcome.NEEDS_CHECKS if is_checks else MergeOutcome.NEEDS_REVIEWS
            return Merge(outcome, "The rules of its base block it.")
        return None

    def _is_approved(self, number: int, needed: int) -> bool:
        """Return whether enough people who may push approve, and none of them wants changes."""
        deciding = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        latest = {
            records.login_of(each.user): each.state
            for each in self._reviews(number)
            if each.state in deciding
        }
        # An app that reviews is in no list of people, so GitHub is left to judge its review.
        states = [s for login, s in latest.items() if login.endswith("]") or self.may_push(login)]
        return states.count("APPROVED") >= needed and "CHANGES_REQUESTED" not in states

    def _ask_to_merge(
        self, number: int, head: str, style: str, needs: Requirements, *, may_queue: bool
    ) -> Merge:
        if may_queue and (result := self._merge_or_queue(number, head, style, needs)):
            return result
        said = "Its base has a merge queue, to which this server does not let Onward add it"
        if not needs.has_queue:
            try:
                fields = {"sha": head, "merge_method": style}
                response = self._write("PUT", f"/pulls/{number}/merge", **fields)
                answer = self._api.decoded(response, records.MergeResult)
                if answer.merged:
                    return Merge(MergeOutcome.MERGED)
                said = one_line(answer.message, 300)
            except ForgeError as error:
                if error.status not in (405, 409, 422):
                    raise
                said = error.said
            if "queue" in said.lower() and not may_queue:
                needs.has_queue = True
                return self._ask_to_merge(number, head, style, needs, may_queue=True)
        return self._after_refusal(number, head, said)

    def _merge_or_queue(
        self, number: int, head: str, style: str, needs: Requirements
    ) -> Merge | None:
        """Have GitHub merge it or queue it, as the base demands. Return None if it cannot."""
        path = f"/pulls/{number}/merge-async"
        how = {"merge_action": "merge_queue"} if needs.has_queue else {"merge_method": style}
        try:
            response = self._write("PUT", path, sha=head, **how)
        except ForgeError as error:
            if error.status in (403, 404):
                return None
            if error.status == 409:
                pending = Merge(MergeOutcome.NOT_READY, "An earlier merge is still under way.")
                return self._effect_of_merge(number, head) or pending
            if error.status not in (400, 405, 422):
                raise
            return self._after_refusal(number, head, error.said)
        result = self._awaited(path, self._api.decoded(response, records.MergeResult))
        if result.status == "failed":
            said = one_line(result.details.message, 300) if result.details else ""
            return self._after_refusal(number, head, said)
        outcomes = {"merged": MergeOutcome.MERGED, "enqueued": MergeOutcome.QUEUED}
        return Merge(outcomes.get(result.status, MergeOutcome.NOT_READY))

    def _awaited(self, path: str, result: records.MergeResult) -> records.MergeResult:
        uuid = quote(result.details.uuid, safe="") if result.details else ""
        for pause in _PAUSES:
            if result.status != "pending" or not uuid:
                break
            time.sleep(pause)
            result = self._reader.get(f"{self._repo}{path}/{uuid}", records.MergeResult)
        return result

    def _effect_of_merge(self, number: int, head: str) -> Merge | None:
        """Return what has become of the pull request, or None if nothing has."""
        pull = self.pull(number)
        if pull.head != head:
            return Merge(MergeOutcome.HEAD_MOVED)
        if pull.merged_at:
            return Merge(MergeOutcome.MERGED)
        return Merge(MergeOutcome.QUEUED) if pull.is_queued else None

    def _after_refusal(self, number: int, head: str, said: str) -> Merge:
        if effect := self._effect_of_merge(number, head):
            return effect
        for words, outcome in _REFUSALS.items():
            if words in said.lower():
                return Merge(outcome, said)
        raise self._merge_refused(number, said)

    def _merge_refused(self, number: int, reason: str) -> OnwardError:
        message = f"{self.site} will not merge the pull request. {reason}".rstrip(". ") + "."
        advice = f"The work is pushed. See what it needs at {self.url_of(number, is_pull=True)}"
        return OnwardError(ErrorKind.MERGE_REFUSED, message, advice, Remedy.retry())
