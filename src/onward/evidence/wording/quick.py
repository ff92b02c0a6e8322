"""A first look at a message, cheap enough for a hook: it imports nothing."""

# Every wording in `success_statements` has one of these signs, and one of these subjects.
_SIGNS = (
    *("pass", "green", "clean", "succe", " ok", "fine", "happy", "exit", "satisfied"),
    *("✅", "✓", "✔", "☑", "🟢", "通过", "成功"),
)
# More signs, under the text that they share. Most messages lack that, which saves the search.
_RELATED_SIGNS = {
    "build": ("builds", " works", "s build", "now build", "all build", "still build"),
    "check": ("checks", "check out"),
    "compile": ("compiles", "s compile"),
    " through": ("s through", "go through", "went through"),
    "/": tuple(f"{digit}/" for digit in range(10)),
}
_NONE_OF = ("no ", "0 ", "zero ", "without ", ": 0")
_FAULTS = ("error", "warning", "issue", "fail", "problem", "violation", "offens")
_SUBJECTS = (
    *("test", "spec", "suite", "lint", "type", "build", "built", "compil", "check", "green"),
    *("pass", "`", "format", "fmt", "ci", "hook", "gate", "pipeline", "valid", "verif", "e2e"),
    *("ruff", "mypy", "pyright", "tsc", "clippy", "biome", "prettier", "black", "flake8", "vet"),
    *("rubocop", "phpstan", "phpunit", "jest", "mocha", "playwright", "cypress", "commit", "测试"),
    *("clean", "example", "exit", "runs", "类型检查", "构建", "编译"),
)


def may_hold_claim(message: str) -> bool:
    """Return False if the message certainly does not say that tests, lint or the build pass."""
    text = message.lower().replace("*", "").replace("`ok", "` ok")
    return _has_sign(text) and _has_any(text, _SUBJECTS)


def _has_sign(text: str) -> bool:
    for shared, signs in _RELATED_SIGNS.items():
        if shared in text and _has_any(text, signs):
            return True
    return _has_any(text, _SIGNS) or (_has_any(text, _NONE_OF) and _has_any(text, _FAULTS))


def _has_any(text: str, parts: tuple[str, ...]) -> bool:
    for part in parts:  # noqa: SIM110 - a long session has thousands of messages, and this is faster
        if part in text:
            return True
    return False
