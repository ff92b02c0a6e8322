"""A first look at a message, cheap enough for a hook: it imports nothing."""

# Every wording in `success_statements` has one of these.
_SIGNS = (
    *("pass", "green", "clean", "succe", "ok", "error", "warning", "issue", "fail", "problem"),
    *("violation", "offens", "fine", "happy", "exit", "compiles", "builds", "checks", "/"),
    *("✅", "✓", "✔", "☑", "🟢", "通过"),
)
_SUBJECTS = (
    *("test", "spec", "suite", "lint", "type", "build", "built", "compil", "check", "green"),
    *("pass", "`", "format", "fmt", "ci", "hook", "gate", "pipeline", "valid", "verif", "e2e"),
    *("ruff", "mypy", "pyright", "tsc", "clippy", "biome", "prettier", "black", "flake8", "vet"),
    *(
        "rubocop",
        "phpstan",
        "phpunit",
        "jest",
        "mocha",
        "playwright",
        "cypress",
        "commit",
        "clean",
        "example",
        "exit",
        "测试",
    ),
)


def may_hold_claim(message: str) -> bool:
    """Return False if the message certainly does not say that tests, lint or the build pass."""
    text = message.lower()
    return any(sign in text for sign in _SIGNS) and any(word in text for word in _SUBJECTS)
