"""Comments that silence a linter or a type checker, and whether they hide an old diagnostic."""
