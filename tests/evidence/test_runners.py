"""Which calls `audit` takes for tests, linters and builds, and how it says that they fared."""

import pytest

from benchmarks.runners import calls
from onward.evidence.calls import CallLog
from onward.evidence.check_runs import check_runs
from onward.sessions.locating import by_content
from onward.sessions.reader import SessionReader
from tests.rig.transcripts import claude_shell, save

pytestmark = pytest.mark.stand_in_agents

PASS, FAIL = "2 passed in 0.16s", "1 failed, 1 passed in 0.16s"
NAMES = {
    "test": """
        pnpm --filter web test; pnpm -r run test:unit; pnpm -C web exec vitest run; bun run test
        yarn workspace web jest; npm -w web t; npm run test:server; npx nx affected -t lint,test
        just test-all; task test; mise r e2e; hatch run test; uv --directory api run pytest
        ./gradlew :app:testDebugUnitTest; ./mvnw -pl core verify; bundle exec rake spec; make check
        vendor/bin/phpunit; php artisan test; python manage.py test; cargo nextest run; tox -e py312
        docker compose exec -T web pytest; nix develop -c cargo test; ssh box 'cd app && go test'
        bash scripts/run-tests.sh; node --import tsx --test; bazel test //...; deno task test
        xcodebuild -scheme App test; out=$(pytest -q); conda run -n dev pytest; composer test
        julia --project -e 'Pkg.test()'; Rscript -e 'devtools::test()'; yarn nx run-many -t test""",
    "lint": """
        uvx ruff@0.6 check; pnpm type-check; npx tsc -p . --noEmit; cargo +nightly clippy
        tox -e lint; mypy src; terraform -chdir=infra validate
        cargo fmt --all -- --check; npx prettier . --check; go vet ./...; golangci-lint run
        npm run format:check; npm run check; pre-commit run -a; ./gradlew ktlintCheck; yarn eslint .
        npm run test:types; bundle exec rubocop; mise x -- shellcheck a.sh; ./scripts/lint.sh""",
    "build": """
        make -j8; cmake --build out; go build ./...; cargo build --release; pnpm build; tsc -b
        mvn package -DskipTests; ./gradlew assembleDebug; dotnet build; python -m build; uv build
        docker build .; npx vite build; npm run build:dev; pnpm turbo build --filter=web""",
    None: """
        test -f a; cat test.log; git diff tests; npm ci; npm install jest; pnpm add -D vitest
        pytest --version; make -n test; make clean; mise tasks info lint; command -v pytest
        ruff format .; npm run dev; npm run test:setup; npx playwright install; rm -rf build
        echo npm test; chmod +x test.sh; pip install pytest; python app.py; docker compose ps""",
}
# A command, what it prints when it passes, and what it prints when it fails.
SUMMARIES = [
    ("rspec", "3 examples, 0 failures, 1 pending", "3 examples, 1 failure"),
    ("rails test", *(f"3 runs, 5 assertions, 0 failures, {n} errors, 0 skips" for n in "01")),
    ("phpunit", "OK (3 tests, 5 assertions)", "Tests: 3, Assertions: 3, Errors: 1."),
    ("mvn test", *(f"[INFO] Tests run: 3, Failures: {n}, Errors: 0, Skipped: 0" for n in "01")),
    ("./gradlew test", "BUILD SUCCESSFUL in 4s", "4 tests completed, 1 failed\nBUILD FAILED in 4s"),
    (
        "dotnet test",
        "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3, Duration: 4 ms",
        "Test summary: total: 3, failed: 1, succeeded: 2, skipped: 0, duration: 0.9s",
    ),
    ("bats test", "1..1\nok 1 adds", "1..2\nnot ok 1 adds\nok 2 takes"),
    ("mix test", "1 doctest, 3 tests, 0 failures", "3 tests, 1 failure"),
    ("deno test", "ok | 3 passed | 0 failed (9ms)", "FAILED | 2 passed | 1 failed (9ms)"),
    ("flutter test", "00:02 +3: All tests passed!", "00:02 +2 -1: Some tests failed."),
    ("cargo clippy", "    Finished `dev` profile [unoptimized]", "error: could not compile `a`"),
    ("npm run build", "✓ built in 1.2s", "a.ts(1,1): error TS2322: Type 'string' is wrong."),
    ("go build ./...", "", "./a.go:3:1: undefined: b"),
    ("make", "", "make: *** [Makefile:2: all] Error 1"),
]
HIDDEN = [
    ("./deploy.sh | tail", "done", None, "unknown"),
    ("./deploy.sh || true", "", None, "unknown"),
    ("ls missing; echo done", "done", None, "unknown"),
    ("cd app && ./deploy.sh && echo done", "done", None, "passed"),
    ('./deploy.sh; echo "exit=$?"', "exit=0", None, "passed"),
    ('./deploy.sh; echo "exit=$?"', "exit=2", None, "failed"),
    ('./deploy.sh | tail; echo "exit=$?"', "exit=0", None, "unknown"),
    ('./deploy.sh | tail; echo "exit=${PIPESTATUS[0]}"', "exit=2", None, "failed"),
    ('out=$(pytest); echo "$out"', FAIL, "test", "failed"),
    ('out=$(./deploy.sh); echo "$out"', "", None, "unknown"),
    ("npm test --workspaces | tail -1", "3 passing (2ms)", "test", "unknown"),
    ("git status; pytest", PASS, "test", "passed"),
    ("./everything.sh", FAIL, "test", "failed"),
    ("./a.sh; ./b.sh", FAIL, "test", "unknown"),
    ("cat old.log", FAIL, None, "passed"),
    ("ruff check | tail; pytest | tail", f"Found 2 errors.\n{PASS}", "test", "failed"),
    ("ruff check | tail; pytest | tail", f"All checks passed!\n{PASS}", "test", "passed"),
    ("just ci | tail", f"{PASS}\nerror: Recipe `lint` failed on line 4", "test", "unknown"),
    ("tsc --noEmit | grep mine.ts", "", "lint", "unknown"),
    ("go vet 2>/dev/null | head", "", "lint", "unknown"),
    ("docker build . 2>&1 | tail -3", "ERROR: failed to solve: no such file", "build", "failed"),
    ("npm run build | head -3", "✓ built in 1s", "build", "unknown"),
]
OWN = """
[[runners]]
name = "qa"
commands = ["./tools/qa run"]
passed = '^\\d+ scenarios held'
failed = '(?i)broke'
"""


def audited(machine, ran):
    path = save(machine.home / "s.jsonl", *(claude_shell(*each) for each in ran))
    return [(each["kind"], each["outcome"]) for each in machine.onward("audit", path)["commands"]]


def test_checks_are_known_by_name(machine):
    lines = {kind: text.strip().replace("\n", ";").split(";") for kind, text in NAMES.items()}
    wanted = {command.strip(): kind for kind, commands in lines.items() for command in commands}

    found = audited(machine, [(command,) for command in wanted])

    assert {command: kind for command, (kind, _) in zip(wanted, found, strict=True)} == wanted


def test_a_hidden_exit_code_is_unknown_unless_the_output_settles_it(machine):
    found = audited(machine, [row[:2] for row in HIDDEN])

    assert [(*row[:2], *got) for row, got in zip(HIDDEN, found, strict=True)] == HIDDEN


def test_summaries_settle_a_piped_run(machine):
    ran = [(f"{row[0]} 2>&1 | tail", output) for row in SUMMARIES for output in row[1:]]
    wanted = dict(zip(ran, ["passed", "failed"] * len(SUMMARIES), strict=True))

    found = audited(machine, ran)

    assert {call: outcome for call, (_, outcome) in zip(ran, found, strict=True)} == wanted


def test_real_output_is_read_through_prefixes_and_filters(machine):
    played = list(calls())

    pairs = list(zip(played, audited(machine, [each[:2] for each in played]), strict=True))

    assert [c for c, (kind, _) in pairs if c.can_be_told and kind != c.kind] == []
    assert [c for c, (_, outcome) in pairs if outcome == ("passed" if c.failed else "failed")] == []


@pytest.mark.parametrize(
    ("ran", "expected"),
    [
        (("mise run test", PASS), [("test", True, "passed")]),
        (("./everything.sh", PASS), [("test", False, "passed")]),
        (("docker exec web pytest", PASS), [("test", False, "passed")]),
        (("cat old.log", PASS), []),
        (("python check_ports.py", "busy", 1), [("lint", False, "unknown")]),
        (("make lint test", FAIL, 2), [("test", True, "failed"), ("lint", True, "unknown")]),
        (
            ("ruff check && pytest", "Found 2 errors.", 1),
            [("lint", True, "failed"), ("test", True, "unknown")],
        ),
    ],
)
def test_a_call_tells_each_check_and_whether_its_name_vouches_for_it(tmp_path, ran, expected):
    log = CallLog(SessionReader(*by_content(save(tmp_path / "s.jsonl", claude_shell(*ran)))))
    log.catch_up(to_the_end=True)

    assert [run[:3] for run in check_runs(log.calls[0])] == expected


def test_users_add_runners_in_their_settings(machine):
    ran = [("tools/qa run | tail", "3 scenarios held"), ("sh ./tools/qa run | tail", "One BROKE")]
    machine.configure(OWN)

    assert audited(machine, ran) == [("test", "passed"), ("test", "failed")]

    machine.configure(OWN.replace("(?i)", "("))
    refused = machine.text("audit", machine.home / "s.jsonl")

    assert refused.code != 0
    assert "a runner's pattern is not valid" in refused.err
    assert "a runner's pattern is not valid" in machine.text("audit", "--all").err
