// Generated from the models by scripts/page_types.py. Run that instead of editing this.

export const AGENTS = {"claude": "Claude Code", "codex": "Codex"} as const;

export const COLUMNS = ["todo", "in-progress", "review", "done"] as const;

export const LIVE_STATES = ["working", "in_tool", "checking", "quiet", "stuck", "limited"] as const;

export const PERMISSIONS = ["read", "edit", "shell", "full"] as const;

export type Action = "CONSUME" | "CONTINUE" | "RETRY" | "POLL" | "ESCALATE";

export type AgentName = "claude" | "codex";

export type AgentUsage = {
  runs: number;
  cost_usd: number | null;
  unknown_cost_runs: number;
  sessions: number;
  unknown_cost_sessions: number;
  tokens: Tokens;
  seconds: number;
  dones: number;
  false_dones: number;
  agent: AgentName;
};

export type Artifact = {
  path: string;
  state: string;
};

export type Attention = "needed" | "ready";

export type Card = {
  key: string;
  title: string;
  column: Column;
  attention: Attention | null;
  mine: boolean;
  work: Work | null;
  issue: IssueReport | null;
  handover: Handover | null;
  session: GuardedWork | null;
  pull: CardPull | null;
  former_keys: string[];
};

export type CardPull = {
  number: number;
  url: string;
  is_merged: boolean;
  news: PullNews | null;
};

export type ChangeSize = {
  files: number;
  added: number;
  removed: number;
};

export type CheckKind = "test" | "lint" | "build";

export type CheckReport = {
  command: string;
  passed: boolean;
  passed_before: boolean | null;
  exit_code: number | null;
  result: string;
  output: string;
  log: string;
  tests: Comparison | null;
  excuse: Excuse | null;
  hidden: boolean;
};

export type CheckState = "pending" | "passed" | "failed";

export type Claim = {
  kind: string;
  text: string;
  judgement: Judgement;
  evidence: string;
  about: CheckKind[];
};

export type Column = "todo" | "in-progress" | "review" | "done";

export type Comparison = {
  fixed: string[];
  still_failing: string[];
  newly_failing: string[];
  newly_skipped: string[];
  vanished: string[];
  counts: Record<string, number>;
};

export type Created = {
  uuid: string;
  title: string;
};

export type CrossingReport = {
  summary: string;
  rewritten: string[];
  new_tests: number | null;
  new_tests_failing_before: number | null;
};

export type DayUsage = {
  runs: number;
  cost_usd: number | null;
  unknown_cost_runs: number;
  sessions: number;
  unknown_cost_sessions: number;
  tokens: Tokens;
  seconds: number;
  dones: number;
  false_dones: number;
  day: string;
};

export type DeniedReport = {
  calls: string[];
  allow: string;
};

export type Diff = {
  task: string;
  base: string | null;
  start: string;
  changes: FileChange[];
  left_out: string[];
  patch: string;
};

export type Doing = {
  what: string;
  since: number;
};

export type Excuse = "known" | "old" | "old_but_cut_short";

export type Exit = 0 | 1 | 2 | 3 | 4 | 8 | 130;

export type FileChange = {
  path: string;
  change: string;
  added: number;
  removed: number;
  renamed_from?: string;
};

export type Finding = {
  kind: string;
  message: string;
};

export type FollowReport = {
  pull: number;
  url: string;
  state: FollowState;
  message: string;
  merge: boolean;
  rounds: number;
  max_rounds: number;
  cost_usd: number;
  max_cost: number;
  base_failures: string[];
};

export type FollowState = "following" | "green" | "merged" | "needs_person" | "stopped" | "lost";

export type GuardedWork = {
  id: string;
  agent: AgentName;
  folder: string;
  project: string;
  verdict: Judgement;
  reason: string;
  holds: string[];
  tests_rewritten: number;
  updated: number;
  task: string | null;
  suggested_name: string;
};

export type HandoffCheck = {
  file: string;
  scenario: Scenario;
  status: Progress | null;
  drift: Finding[];
  next_steps: string[];
  artifacts: Artifact[];
  date: string | null;
  warnings: string[];
};

export type Handover = {
  sender: string | null;
  to: string | null;
  state: Transit;
  reason: string | null;
  offer: string | null;
};

export type HoldKind = "secret" | "bulk" | "undoes_base" | "closes_issue" | "foreign_commits" | "stash" | "wrong_code" | "tests_changed" | "tests_disabled" | "suppressed" | "ignored_input" | "old_failures";

export type HoldReport = {
  kind: HoldKind;
  message: string;
  diff: string;
  key: string;
};

export type InitOffer = {
  is_offered: boolean;
  tools: string[];
};

export type InitReport = {
  file: string;
  checks: string[];
  setup: string[];
  copy: string[];
  proved: boolean;
  written: boolean;
  trusted: boolean;
  env: Record<string, string>;
  tools: string[];
  findings: Finding[];
  problem: Problem | null;
};

export type Issue = {
  number: number;
  title: string;
  body: string;
  is_open: boolean;
  author: string;
  assignees: string[];
  updated: string;
  is_pull: boolean;
  is_merged: boolean;
  comment_count: number | null;
};

export type IssueReport = {
  number: number;
  title: string;
  url: string;
  column: Column;
  author: string;
  assignees: string[];
  branch: string | null;
  plan: string | null;
  pr: number | null;
  pr_merged: boolean;
  review_passed: boolean | null;
  takeover: Takeover | null;
  task: string | null;
  unconfirmed: string[];
  not_delivered: Takeover | null;
};

export type Job = {
  id: string;
  verb: Verb;
  subject: string;
  started: number;
  tag: string;
  folder: string;
  task_id: string | null;
  worker: ProcessId | null;
  ended: boolean;
  steps: [string, string][];
  step_count: number;
  share: number | null;
  result: unknown;
  problem: Problem | null;
  order: Order | null;
};

export type Judgement = "verified" | "unverified" | "stale" | "contradicted";

export type LandedPart = {
  landing: Landing;
  tasks: string[];
};

export type Landing = {
  base: string;
  onto: string;
  commit: string;
  pushed_to: string | null;
  description: string | null;
  title: string | null;
};

export type LandingTaskReport = {
  task: string;
  pull_request: PullLink | null;
  hand_over: string | null;
  next: string | null;
};

export type LastAction = {
  what: string;
  at: string;
  age_seconds: number;
};

export type LastReceipt = {
  status: Status;
  summary: string;
};

export type LeaseReport = {
  owner: string;
  expires: string;
};

export type Limits = {
  roots: string[] | null;
  depth: number;
  runs: number;
};

export type Listed = {
  uuid: string;
  title: string;
  command: string;
  exited: boolean;
  exitCode: number | null;
  exitSignal: string | null;
  waiting: Waiting | null;
  owner: string | null;
};

export type LogEntry = {
  at: string;
  kind: string;
  text: string;
  id: string;
  sender?: string;
  run?: string;
  purpose?: Purpose;
  role?: Role;
  agent?: AgentName;
  model?: string;
  host?: string;
  state?: string;
  step?: number;
  summary?: string;
  cost_usd?: number;
  tokens?: Tokens;
  problem?: Problem;
  verdict?: Judgement;
  reason?: string;
  occasion?: string;
  tree?: string;
  checks?: CheckReport[];
  claims?: Claim[];
  notes?: Finding[];
  question?: string;
  answer?: string;
  findings?: string[];
  base?: string;
  files?: string[];
  landing?: Landing;
  holds?: HoldReport[];
  crossing?: CrossingReport;
  tests?: string[];
  session?: string;
  by?: string;
  kept_ref?: string;
};

export type MovedSession = {
  role: string;
  agent: AgentName;
  session: string;
  transcript: string;
  model: string | null;
};

export type News = {
  setting?: Setting;
  terminals?: Listed[];
  jobs?: Job[];
  cards?: Card[];
  gone?: string[];
  plans?: PlanCard[];
  plan_ids?: string[];
};

export type Order = {
  verb: Verb;
  task?: string;
  issue?: number;
  offer?: string;
  session?: string;
  plan?: string;
  file?: string;
  title?: string;
  prompt?: string;
  folder?: string;
  agent?: AgentName;
  permissions?: Permissions;
  checks?: string[];
  no_checks?: boolean;
  worktree?: boolean;
  fresh?: boolean;
  push?: boolean;
  squash?: boolean;
  anyway?: boolean;
  base?: string;
  baseline?: boolean;
  ci_wait?: number;
  confirm_received?: boolean;
  draft?: boolean;
  drop_checks?: string[];
  force?: boolean;
  handoff_dir?: string;
  hidden_checks?: string[];
  known_failures?: boolean;
  max_cost?: number;
  max_rounds?: number;
  max_steps?: number;
  merge?: boolean;
  parallel?: number;
  pr?: boolean;
  refresh_settings?: boolean;
  remove?: boolean;
  replace?: boolean;
  review?: boolean;
  this_branch?: boolean;
  timeout?: number;
  holds?: string[];
  message?: string;
  to?: string;
  key?: string;
  passphrase?: string;
  previewed?: string;
  accepted?: string[];
  owner?: string;
  limits?: Limits;
  tag?: string;
};

export type Permissions = "read" | "edit" | "shell" | "full";

export type Placeholder = {
  placeholder: string;
};

export type PlanCard = {
  id: string;
  project: string;
  attention: Attention | null;
  max_cost: number | null;
  is_out_of_money: boolean;
  report: PlanReport;
};

export type PlanPreview = {
  report: PlanReport;
  notices: string[];
};

export type PlanReport = {
  plan: string;
  state: PlanState;
  branch: string;
  cost_usd: number | null;
  tasks: PlanTaskReport[];
  id: string | null;
  handle: string | null;
  base: string | null;
  landing: Landing | null;
  part: LandedPart | null;
  landing_task: LandingTaskReport | null;
  is_merged: boolean;
  reason: string | null;
  max_cost: number | null;
  notice: string | null;
};

export type PlanState = "not_started" | "running" | "needs_you" | "paused" | "stopped" | "lost" | "done" | "landed";

export type PlanTaskReport = {
  task: string;
  title: string;
  after: string[];
  state: PlanTaskState;
  verdict: Judgement | null;
  reason: string | null;
  id: string | null;
  cost_usd: number | null;
  next: string | null;
  evidence: string | null;
};

export type PlanTaskState = "ticked" | "waiting" | "running" | "landed" | "needs_you" | "skipped";

export type PlanUsage = {
  runs: number;
  cost_usd: number | null;
  unknown_cost_runs: number;
  sessions: number;
  unknown_cost_sessions: number;
  tokens: Tokens;
  seconds: number;
  dones: number;
  false_dones: number;
  plan: string;
  id: string;
};

export type Problem = {
  kind: string;
  message: string;
  hint: string;
  advice: string;
  remedies: Remedy[];
};

export type ProcessId = {
  pid: number;
  started: string;
};

export type Progress = "in_progress" | "blocked" | "paused" | "ready_for_review" | "complete";

export type PullCheck = {
  name: string;
  state: CheckState;
  is_required: boolean;
  url: string;
};

export type PullComment = {
  author: string;
  place: string;
  text: string;
};

export type PullLink = {
  number: number;
  url: string;
  base: string;
  queued: string | null;
};

export type PullNews = {
  is_open: boolean;
  is_merged: boolean;
  is_draft: boolean;
  is_queued: boolean;
  ci: CheckState | null;
  checks: PullCheck[];
  comments: PullComment[];
  outsiders: string[];
  objectors: string[];
};

export type Purpose = "work" | "review" | "resolve";

export type QueuedMessage = {
  id: string;
  role: Role;
  text: string;
};

export type Redaction = {
  placeholder: string;
  occurrences: number;
};

export type Remedy = {
  does: string;
  verb?: string;
  task?: string | Placeholder;
  arguments?: Record<string, boolean | number | string | string[] | Placeholder>;
  command?: string[];
  folder?: string;
};

export type RemoteWork = {
  host: string | null;
  waits_for: string | null;
};

export type Report = {
  task: string;
  id: string;
  handle: string;
  task_state: TaskState;
  description: string;
  updated: string;
  lease: LeaseReport | null;
  run: string;
  state: State;
  verdict: Judgement | null;
  action: Action;
  question: string | null;
  agent: AgentName;
  session: string | null;
  transcript: string | null;
  folder: string;
  branch: string | null;
  handoff_dir: string;
  steps: number;
  summary: string;
  findings: Finding[];
  role: Role;
  sessions: SessionReport[];
  resets_at: string | null;
  headline: string;
  reason: string | null;
  problem: Problem | null;
  checks: CheckReport[];
  claims: Claim[];
  changes: FileChange[] | null;
  tools: Record<string, number>;
  skills: string[];
  cost_usd: number | null;
  tokens: Tokens;
  port: number | null;
  worktree: WorktreeReport | null;
  review: ReviewReport | null;
  landing: Landing | null;
  next: string;
  exit_code: Exit;
  waiting: WaitReport | null;
  issue: number | null;
  plan: string | null;
  purpose: Purpose | null;
  work: WorkReport;
  total: Total;
  needs_you: string | null;
  repository: string;
  size: ChangeSize | null;
  open_findings: string[];
  queued: QueuedMessage[];
  senders_verdict: SendersVerdict | null;
  holds: HoldReport[];
  crossing: CrossingReport | null;
  tests_rewritten: number;
  last_action: LastAction | null;
  last_receipt: LastReceipt | null;
  next_suggestions: string[];
  denied: DeniedReport | null;
  follow: FollowReport | null;
  pull_request: PullLink | null;
  host: string | null;
  remote: boolean;
};

export type RepositoryUsage = {
  runs: number;
  cost_usd: number | null;
  unknown_cost_runs: number;
  sessions: number;
  unknown_cost_sessions: number;
  tokens: Tokens;
  seconds: number;
  dones: number;
  false_dones: number;
  repository: string;
  folder: string;
};

export type ReviewReport = {
  agent: AgentName | null;
  summary: string;
  findings: string[];
  passed: boolean;
  sender: string | null;
};

export type Role = "brainstorm" | "implement" | "test" | "review";

export type RunReport = {
  run: string;
  started: string;
  state: State;
  verdict: Judgement | null;
  steps: number;
  cost_usd: number | null;
  tokens: Tokens;
  purpose: Purpose;
  role: Role;
  agent: AgentName;
};

export type Scenario = "complete" | "stale" | "diverged" | "incomplete" | "clean" | "unknown";

export type SendReport = {
  task: string;
  parcel: string;
  bytes: number;
  encrypted: boolean;
  to: string | null;
  recipients: string[];
  file: string | null;
  remote: string | null;
  branch: string | null;
  commits: number;
  changes: FileChange[];
  sessions: MovedSession[];
  redactions: number;
  redacted: Redaction[];
  left_behind: Finding[];
  warnings: Finding[];
  dry_run: boolean;
  message: string;
  issue: number | null;
  format: string;
  documents: string[];
  fingerprint: string;
  signed: boolean;
};

export type SendersVerdict = {
  sender: string;
  verdict: Judgement;
  reason: string;
};

export type SessionReport = {
  role: Role;
  agent: AgentName;
  session: string;
  transcript: string | null;
};

export type Setting = {
  folder: string;
  is_repository: boolean;
  forge: string | null;
  people: string[];
  agent: AgentName;
  permissions: Permissions;
  is_host_outdated: boolean;
  problem: Problem | null;
};

export type Signature = {
  state: SignatureState;
  key: string | null;
  owner: string | null;
};

export type SignatureState = "known" | "unknown" | "unsigned" | "unchecked";

export type Spent = {
  runs: number;
  cost_usd: number | null;
  unknown_cost_runs: number;
  sessions: number;
  unknown_cost_sessions: number;
  tokens: Tokens;
  seconds: number;
  dones: number;
  false_dones: number;
};

export type State = "working" | "in_tool" | "checking" | "quiet" | "stuck" | "limited" | "idle" | "done" | "rejected" | "needs_input" | "blocked" | "unfinished" | "failed" | "stopped" | "lost";

export type Status = "DONE" | "IN_PROGRESS" | "BLOCKED" | "NEEDS_USER_INPUT" | "ERROR" | "UNKNOWN";

export type Stretch = {
  entries: TimelineLine[];
  queued: string[];
  messages: QueuedMessage[];
};

export type TakeReport = {
  task: string;
  id: string | null;
  parcel: string;
  sender: string;
  folder: string;
  branch: string | null;
  sessions: MovedSession[];
  warnings: Finding[];
  handoff: string;
  dry_run: boolean;
  next: string;
  signature: Signature | null;
  requests: string[];
  changes: FileChange[];
};

export type Takeover = {
  sender: string | null;
  to: string | null;
  format: string;
};

export type TaskHandoff = {
  text: string;
  check: HandoffCheck;
};

export type TaskState = "active" | "sent" | "closed";

export type Ticket = {
  ticket: string;
};

export type TimelineLine = [at: number, kind: string, text: string];

export type Tokens = {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
};

export type Total = {
  cost_usd: number | null;
  tokens: Tokens;
};

export type Transit = "sending" | "not_delivered" | "offered" | "claimed" | "taken" | "declined";

export type Usage = {
  since: string | null;
  total: Spent;
  days: DayUsage[];
  repositories: RepositoryUsage[];
  agents: AgentUsage[];
  plans: PlanUsage[];
};

export type Verb = "run" | "continue" | "stop" | "check" | "review" | "fix" | "land" | "resume_landing" | "pr_open" | "pr_follow" | "undo" | "retry" | "init" | "withdraw" | "accept" | "adopt" | "close" | "reopen" | "restore" | "preview" | "send" | "recall" | "tidy" | "take" | "decline" | "issue_new" | "issue_start" | "issue_review" | "issue_done" | "issue_reset" | "plan_preview" | "plan_run" | "plan_stop" | "plan_resume" | "plan_skip" | "plan_land" | "refresh";

export type WaitReport = {
  terminal: string;
  title: string;
  needle: string;
  since: string;
};

export type Waiting = {
  needle: string;
  since: number;
};

export type Work = {
  task: string;
  id: string;
  handle: string;
  task_state: TaskState;
  run: string;
  state: State;
  verdict: Judgement | null;
  agent: AgentName;
  work_agent: AgentName;
  doing: Doing | null;
  question: string | null;
  waiting: string | null;
  project: string;
  issue: number | null;
  plan: string | null;
  role: Role;
  has_worktree: boolean;
  can_restore: boolean;
  checks: string[];
  has_checks: boolean;
  is_reviewing: boolean;
  is_review_stopped: boolean;
  is_review_failed: boolean;
  findings: number | null;
  landed_on: string | null;
  updated: number;
  open_findings: number;
  holds: number;
  tests_rewritten: number;
  needs_you: string | null;
  is_pushed: boolean;
  pushed_to: string | null;
  size: ChangeSize | null;
  cost_usd: number | null;
  follow: FollowReport | null;
  remote: RemoteWork | null;
};

export type WorkReport = {
  run: string | null;
  state: State;
  verdict: Judgement | null;
  agent: AgentName;
  summary: string;
};

export type WorktreeReport = {
  path: string;
  branch: string;
  base: string;
  start: string;
  removed: boolean;
  kept_ref: string | null;
  saved: string | null;
};
