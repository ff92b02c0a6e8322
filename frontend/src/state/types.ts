// What the server sends, as far as the page reads it. The originals are in onward/model and web.

export const COLUMNS = ["todo", "in-progress", "review", "done"] as const;
export const AGENTS = { claude: "Claude Code", codex: "Codex" } as const;
export const PERMISSIONS = ["read", "edit", "shell", "full"] as const;
export const LIVE = ["working", "in_tool", "checking", "quiet", "stuck", "limited"] as const;

export type Column = (typeof COLUMNS)[number];
export type Agent = keyof typeof AGENTS;
export type Permissions = (typeof PERMISSIONS)[number];
export type Verdict = "verified" | "unverified" | "stale" | "contradicted";
export type Role = "brainstorm" | "implement" | "test" | "review";
export type State =
  | (typeof LIVE)[number]
  | "idle"
  | "done"
  | "rejected"
  | "needs_input"
  | "blocked"
  | "unfinished"
  | "failed"
  | "stopped"
  | "lost";

export const isLive = (state: State) => (LIVE as readonly State[]).includes(state);

export type Problem = { kind: string; message: string; hint: string };
export type Finding = { kind: string; message: string };
export type Change = { path: string; change: string; added: number; removed: number };
export type Tokens = Record<"input" | "output" | "cache_read" | "cache_write", number>;
export type Session = { role: Role; agent: Agent; session: string; transcript: string | null };

export type Work = {
  task: string;
  task_state: "active" | "sent" | "closed";
  run: string;
  state: State;
  verdict: Verdict | null;
  agent: Agent;
  doing: { what: string; since: number } | null;
  question: string | null;
  waiting: string | null;
  project: string;
  issue: number | null;
  has_worktree: boolean;
  is_reviewing: boolean;
  findings: number | null;
  landed_on: string | null;
  updated: number;
};

export type Handover = {
  sender: string | null;
  to: string | null;
  state: "offered" | "claimed" | "taken" | "declined";
  reason: string | null;
  offer: string | null;
};

export type Card = {
  key: string;
  title: string;
  column: Column;
  attention: "needed" | "ready" | null;
  mine: boolean;
  work: Work | null;
  issue: {
    number: number;
    url: string;
    assignees: string[];
    branch: string | null;
    pr: number | null;
  } | null;
  handover: Handover | null;
};

export type Setting = {
  folder: string;
  is_repository: boolean;
  forge: string | null;
  people: string[];
  agent: Agent;
  permissions: Permissions;
  problem: Problem | null;
};

export type Terminal = {
  uuid: string;
  title: string;
  exited: boolean;
  waiting: { needle: string; since: number } | null;
  owner: string | null;
};

export type Verb =
  | "run"
  | "continue"
  | "stop"
  | "check"
  | "review"
  | "fix"
  | "land"
  | "close"
  | "reopen"
  | "preview"
  | "send"
  | "recall"
  | "tidy"
  | "take"
  | "decline"
  | "issue_new"
  | "issue_start"
  | "issue_review"
  | "issue_done"
  | "issue_reset"
  | "refresh";

export type Order = {
  verb: Verb;
  task?: string;
  issue?: number;
  offer?: string;
  title?: string;
  prompt?: string;
  folder?: string;
  agent?: Agent;
  permissions?: Permissions;
  checks?: string[];
  worktree?: boolean;
  squash?: boolean;
  to?: string;
  key?: string;
  passphrase?: string;
  accepted?: string[];
  tag?: string;
};

export type Job = {
  id: string;
  verb: Verb;
  subject: string;
  tag: string;
  ended: boolean;
  steps: [kind: string, text: string][];
  share: number | null;
  result: unknown;
  problem: Problem | null;
};

export type Report = {
  task: string;
  headline: string;
  summary: string;
  question: string | null;
  verdict: Verdict | null;
  reason: string | null;
  problem: Problem | null;
  folder: string;
  branch: string | null;
  worktree: { base: string } | null;
  sessions: Session[];
  findings: Finding[];
  checks: { command: string; passed: boolean; result: string; output: string }[];
  claims: { kind: string; text: string; judgement: Verdict; evidence: string }[];
  review: { agent: Agent; summary: string; findings: string[] } | null;
};

export type Run = {
  run: string;
  started: string;
  state: State;
  verdict: Verdict | null;
  steps: number;
  cost_usd: number | null;
  tokens: Tokens;
};

export type Entry = [at: number, kind: string, text: string];
export type Diff = { changes: Change[]; left_out: string[]; patch: string };

export type Handoff = {
  text: string;
  check: {
    scenario: "complete" | "stale" | "diverged" | "incomplete" | "clean" | "unknown";
    drift: Finding[];
    warnings: string[];
  };
};

export type Parcel = {
  bytes: number;
  commits: number;
  changes: Change[];
  sessions: Session[];
  redacted: { placeholder: string; occurrences: number }[];
  left_behind: Finding[];
  warnings: Finding[];
};
