# The manual as a site. Build it with scripts/site.
site_name: Onward
site_dir: dist/site
use_directory_urls: false
strict: true
hooks: [scripts/site_hooks.py]
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the reader's own fonts, so that the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins: [search]

markdown_extensions:
  - sane_lists
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as a git host gives the plain Markdown.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Overview: index.md
  - tutorial.md
  - Guides:
      - guides/set-up-a-project.md
      - guides/guard-your-sessions.md
      - guides/audit-a-session.md
      - guides/delegate-a-task.md
      - guides/run-tasks-side-by-side.md
      - guides/run-a-plan.md
      - guides/run-on-other-machines.md
      - guides/catch-gamed-tests.md
      - guides/deal-with-a-hold.md
      - guides/review-and-land.md
      - guides/open-a-pull-request.md
      - guides/retry-or-undo.md
      - guides/let-your-agent-delegate.md
      - guides/pick-up-work-later.md
      - guides/hand-work-to-a-teammate.md
      - guides/work-from-issues.md
      - guides/use-the-board.md
      - guides/watch-terminals.md
      - guides/see-costs-and-clean-up.md
      - guides/switch-from-other-tools.md
  - Help:
      - troubleshooting.md
      - glossary.md
      - what-onward-touches.md
  - Reference:
      - Overview: reference.md
      - reference/commands.md
      - reference/setting-list.md
      - reference/mcp-tools.md
      - reference/errors.md
      - Setting up:
          - reference/installing.md
          - reference/init.md
          - reference/settings.md
          - reference/permissions.md
          - reference/mcp.md
          - reference/switching.md
      - Checking work:
          - reference/guard.md
          - reference/audit.md
          - reference/verdicts.md
          - reference/runners.md
          - reference/failures.md
          - reference/crossing.md
          - reference/test-files.md
          - reference/rewritten-tests.md
          - reference/shortcuts.md
          - reference/hidden-checks.md
          - reference/holds.md
      - Running tasks:
          - reference/runs.md
          - reference/plans.md
          - reference/plan-files.md
          - reference/plan-limits.md
          - reference/fleet.md
          - reference/worktrees.md
          - reference/repositories.md
          - reference/history.md
          - reference/terminals.md
          - reference/board.md
          - reference/housekeeping.md
      - Handing work on:
          - reference/continuity.md
          - reference/handoffs.md
          - reference/sending.md
          - reference/issues.md
          - reference/github.md
          - reference/pull-requests.md
          - reference/following.md
          - reference/formats.md
      - Safety:
          - reference/security.md
          - reference/secrets.md
          - reference/real-accounts.md
  - The project:
      - contributing.md
      - architecture.md
      - benchmarks.md
      - changelog.md
