"""Stand-ins for `claude` and `codex`, for tests in which the agent plays no part.

They ask the scripted model for turns, as the real CLIs do, at a small part of the cost. So a test
is written as for the real ones, with `model.plays(...)`, `model.sent()` and `when=`:

    pytestmark = pytest.mark.stand_in_agents  # or on one test

    def test_it(machine, model):
        model.plays(Write("calc.py", MENDED), *report())
        assert machine.run("--agent", "codex")["state"] == "done"

The marker covers the fixtures `machine`, `agent`, `team` and `project`. In a marked module, a test
with `@pytest.mark.real_agents` gets the real CLIs. Without fixtures, as in a property test, make a
`Machine(folder, stand_in_agents=True)` and close it. To call actions in the test's own process,
pass them `Home.at(machine.state, machine.env)`.

They play Say, Write, Shell (in the foreground), Refuse and Hold. Edits and commands are real. They
write the stream and the transcript in the vendor's shape, resume a session from its transcript,
and run the hooks that Onward gives Claude Code. They have no permissions, sandbox, cost, skills,
subagents, MCP or interface, and fail on a turn that needs one. The Codex one may make its next
edit before Onward has marked the tree after a test, so test stale claims with the real Codex.

These modules start once for each step, so they import as little as they can.
"""
