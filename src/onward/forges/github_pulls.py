"""Pull requests and their reviews on GitHub."""

from onward.forges import github_records as records
from onward.forges.github_issues import Issues
from onward.model.errors import ErrorKind
from onward.model.issue import Pull
from onward.model.pull import ReviewComment, ReviewState

_REVIEW_STATES = {
    "APPROVED": ReviewState.APPROVED,
    "CHANGES_REQUESTED": ReviewState.CHANGES_REQUESTED,
}
_ADDED, _REMOVED = "added_to_merge_queue", "removed_from_merge_queue"


class Pulls(Issues):
    def pull(self, number: int) -> Pull:
        found = self._pull(number)
        return found.plain(is_queued=self._is_queued(found))

    def _pull(self, number: int) -> records.Pull:
        with self._missing(ErrorKind.NO_PULL_REQUEST, f"pull request {number}"):
            return self._reader.get(f"{self._repo}/pulls/{number}", records.Pull)

    def _is_queued(self, pull: records.Pull) -> bool:
        """Return whether it is in a merge queue, which REST shows only among its events."""
        if pull.state != "open":
            return False
        # A queue that is set in a branch's protection shows nowhere else, so always look.
        path = f"{self._repo}/issues/{pull.number}/events"
        events = self._reader.unless_hidden(path, lambda: self._reader.every(path, records.Event))
        moves = [each.event for each in events or () if each.event in (_ADDED, _REMOVED)]
        return moves[-1:] == [_ADDED]

    def open_pulls(self) -> list[Pull]:
        listed = self._reader.every(f"{self._repo}/pulls", records.Pull, state="open")
        return [each.plain() for each in listed]

    def pull_from(self, branch: str) -> Pull | None:
        owner = (self._record().full_name or self.repository).partition("/")[0]
        query = {"state": "all", "head": f"{owner}:{branch}"}
        listed = self._reader.every(f"{self._repo}/pulls", records.Pull, **query)
        found = [pull for each in listed if (pull := each.plain()).branch == branch]
        wanted = [each for each in found if each.is_open or each.merged_at]
        return max(wanted, key=lambda each: (each.is_open, each.number), default=None)

    def create_pull(
        self, branch: str, base: str, title: str, body: str, *, is_draft: bool = False
    ) -> Pull:
        def create() -> Pull:
            fields = {"head": branch, "base": base, "title": title, "body": body, "draft": is_draft}
            return self._api.decoded(self._write("POST", "/pulls", **fields), records.Pull).plain()

        def find() -> Pull | None:
            found = self.pull_from(branch)
            return found if found and found.is_open and found.base == base else None

        return self._once(create, find)

    def describe_pull(self, number: int, body: str) -> None:
        self._write("PATCH", f"/pulls/{number}", body=body)

    def review_comments(self, number: int) -> list[ReviewComment]:
        # Comments are read first, so that each one's review is in the list that follows.
        comments, reviews = self._line_comments(number), self._reviews(number)
        unsent = {each.id for each in reviews if each.state == "PENDING"}
        found = [_of_review(each) for each in reviews if each.id not in unsent]
        found += [_of_line(each) for each in comments if each.pull_request_review_id not in unsent]
        return sorted(found, key=lambda each: each.created)

    def _reviews(self, number: int) -> list[records.Review]:
        return self._reader.every(f"{self._repo}/pulls/{number}/reviews", records.Review)

    def _line_comments(self, number: int) -> list[records.LineComment]:
        return self._reader.every(f"{self._repo}/pulls/{number}/comments", records.LineComment)

    def reply(self, number: int, to: ReviewComment, body: str) -> None:
        if to.review is not None:
            self.comment(number, body)
            return

        def is_posted() -> bool:
            thread = (each for each in self.review_comments(number) if each.thread == to.thread)
            own = [each.body for each in thread if each.author == self.me()]
            return bool(own) and own[-1].strip() == self._as_sent(body).strip()

        path = f"/pulls/{number}/comments/{to.thread}/replies"
        self._once(lambda: self._write("POST", path, body=body).is_success, is_posted)


def _of_review(review: records.Review) -> ReviewComment:
    return ReviewComment(
        id=f"review-{review.id}",
        thread=f"review-{review.id}",
        author=records.login_of(review.user),
        body=review.body or "",
        created=review.submitted_at or "",
        review=_REVIEW_STATES.get(review.state, ReviewState.COMMENTED),
        commit=review.commit_id or "",
    )


def _of_line(comment: records.LineComment) -> ReviewComment:
    return ReviewComment(
        id=str(comment.id),
        thread=str(comment.in_reply_to_id or comment.id),
        author=records.login_of(comment.user),
        body=comment.body,
        created=comment.created_at,
        path=comment.path,
        line=comment.original_line or comment.line,
        is_on_old_side=comment.side == "LEFT",
        diff=comment.diff_hunk or "",
        commit=comment.original_commit_id or comment.commit_id or "",
    )
