"""Reviews of a pull request on Gitea, and answers to them.

Gitea's API has no threads and no replies. Its page shows the comments on one line of one file
together, so those count as a thread, and an answer is a new comment on that line.
"""

from collections.abc import Iterator

from onward.forges import gitea_records as records
from onward.forges.gitea_client import GiteaClient
from onward.model.errors import ErrorKind
from onward.model.pull import ReviewComment


class GiteaReviews(GiteaClient):
    def review_comments(self, number: int) -> list[ReviewComment]:
        reviews = [each for each in self._reviews(number) if each.is_submitted]
        on_lines = [each for review in reviews for each in self._on_lines(number, review)]
        found = [each.plain() for each in reviews] + list(_in_threads(on_lines))
        return sorted(found, key=lambda each: each.created)

    def reply(self, number: int, to: ReviewComment, body: str) -> None:
        if to.path is None or self._has_unfinished_review(number):
            self._ask("POST", f"{self._repo}/issues/{number}/comments", json={"body": body})
            return
        side = "old_position" if to.is_on_old_side else "new_position"
        comment = {"path": to.path, side: to.line} | self._redacted({"body": body})
        fields = {"event": "COMMENT", "comments": [comment]}
        self._ask("POST", f"{self._repo}/pulls/{number}/reviews", json=fields)

    def _has_unfinished_review(self, number: int) -> bool:
        """Return whether the user is writing a review, which a comment on a line would publish."""
        pending = (each for each in self._reviews(number) if each.state == "PENDING")
        return any(each.user and each.user.login == self.me() for each in pending)

    def _reviews(self, number: int) -> list[records.Review]:
        with self._missing(ErrorKind.NO_PULL_REQUEST, f"pull request {number}"):
            return self._reader.every(f"{self._repo}/pulls/{number}/reviews", records.Review)

    def _on_lines(self, number: int, review: records.Review) -> list[records.LineComment]:
        if not review.comments_count:
            return []
        path = f"{self._repo}/pulls/{number}/reviews/{review.id}/comments"
        return self._get(path, list[records.LineComment])


def _in_threads(comments: list[records.LineComment]) -> Iterator[ReviewComment]:
    """Yield the comments with their threads.

    Resolving marks only the first of one review's comments on a line. It covers the others, but
    not what a later review says about that line.
    """
    resolved = {(each.pull_request_review_id, each.place) for each in comments if each.resolver}
    threads: dict[tuple[str, int, int], int] = {}
    for each in sorted(comments, key=lambda each: each.id):
        is_resolved = (each.pull_request_review_id, each.place) in resolved
        yield each.plain(threads.setdefault(each.place, each.id), is_resolved=is_resolved)
