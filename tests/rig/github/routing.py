"""The table of endpoints, and what each one's function is given and may return."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

REPOSITORY = "/repos/{owner}/{repo}"
MOST_CHARACTERS = 65_536
_routes = []


class RefusalError(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.answer = Answer(status, {"message": message, **more}, headers or {})


def not_found():
    return RefusalError(404, "Not Found")


def invalid(resource, **error):
    errors = [{"resource": resource, "code": "custom" if "message" in error else "invalid"} | error]
    return RefusalError(422, "Validation Failed", errors=errors)


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def route(method, path):
    """Registers an endpoint by its path in the description. `~` stands for the repository's."""
    template = path.replace("~", REPOSITORY)

    def group(match):
        name = match[1]
        is_number, has_slashes = (
            name.endswith(("_number", "_id")),
            name in ("ref", "branch", "path"),
        )
        return f"(?P<{name}>{'[0-9]+' if is_number else '.+' if has_slashes else '[^/]+'})"

    def register(function):
        _routes.append(
            (method, re.compile(re.sub(r"\{(\w+)\}", group, template)), template, function)
        )
        _routes.sort(key=lambda each: -each[2].count("/"))
        return function

    return register


def find(method, path):
    """Returns the template, the function and the values in the path, or None."""
    for wanted, pattern, template, function in _routes:
        if wanted == method and (match := pattern.fullmatch(path)):
            values = {
                name: int(text) if name.endswith(("_number", "_id")) else unquote(text)
                for name, text in match.groupdict().items()
            }
            return template, function, values
    return None


@dataclass
class Call:
    github: object
    user: str | None
    path: str
    query: dict
    body: dict
    repo: object = None

    def require(self, role, message="Resource not accessible by personal access token"):
        if not self.repo.allows(self.user, role):
            raise RefusalError(403, message)

    def issue(self, number):
        return self.one(self.repo.issues, number)

    def pull(self, number):
        if not self.issue(number).pull:
            raise not_found()
        return self.issue(number)

    def one(self, records, key):
        if key not in records:
            raise not_found()
        return records[key]

    def text(self, resource, *, may_be_blank=False):
        """Returns the request's `body` field, if GitHub would take it."""
        text = self.body.get("body")
        if len(text or "") > MOST_CHARACTERS:
            message = f"body is too long (maximum is {MOST_CHARACTERS} characters)"
            raise invalid(resource, field="body", message=message)
        if not (may_be_blank or (text or "").strip()):
            raise invalid(resource, field="body", message="body cannot be blank")
        return text

    def in_order(self, records, direction):
        """Applies `since`, `sort` and `direction`."""
        key = "updated_at" if self.query.get("sort") == "updated" else "created_at"
        since = self.query.get("since", "")[:19]
        kept = (each for each in records if each.updated_at >= since)
        backwards = self.query.get("direction", direction) == "desc"
        return sorted(kept, key=lambda each: (getattr(each, key), each.id), reverse=backwards)

    def page(self, records, show=None, *, under=None, **more):
        """Returns one page of the records, each as `show(repository, record)` gives it."""
        records = list(records)
        size = min(int(self.query.get("per_page", 30)) or 30, self.github.most_per_page)
        number = max(int(self.query.get("page", 1)), 1)
        chosen = records[(number - 1) * size : number * size]
        shown = [show(self.repo, each) if show else each for each in chosen]
        pages = {"prev": number - 1, "next": number + 1 if number * size < len(records) else 0}
        links = ", ".join(f'<{self._link(n)}>; rel="{name}"' for name, n in pages.items() if n)
        body = {"total_count": len(records), under: shown, **more} if under else shown
        return Answer(200, body, {"Link": links} if links else {})

    def _link(self, page):
        """GitHub's links name a repository by its id, and `last` is not promised."""
        path = self.path
        if self.repo:
            path = f"/repositories/{self.repo.id}/{path.split('/', 4)[4]}"
        return f"{self.github.api_url}{path}?{urlencode(self.query | {'page': page})}"
