// The parts of the report, format 1, that the page reads.

type StageId = string;
type Verdict = "broken" | "flaky" | "incomplete" | "steady";

interface HuntReport {
  version: string;
  commit: string | null;
  shard: { index: number; of: number } | null;
  seconds: number;
  conditions: Condition[];
  not_tried: NotTried[];
  tests: Test[];
}

interface Extras {
  project: string;
  seed: string;
  stale: string[];
  causes: (Omit<Cause, "cases"> & { cases: [test: number, finding: string | null][] })[];
  is_partial: boolean;
  coverage: string[];
  accounts: { is_matched: boolean; label: string; lines: string[] }[];
  grounds: [label: string, text: string][];
  omissions: [what: string, reason: string][];
  stages: StageId[];
  families: Covered[];
  stage_columns: { stage: StageId; name: string; about: string }[];
  finding_columns: Record<string, { stage: StageId; conditions: string[] } | undefined>;
  condition_causes: Record<string, string | undefined>;
}

interface Covered {
  name: string;
  left_out: string | null;
  failed: number;
  first_error: string | null;
  passed: number;
  excused: number;
  unreached: number;
}

interface Condition {
  name: string;
  family: string;
  trigger: string;
  not_tried: string | null;
}

interface NotTried {
  what: string;
  stage: StageId | null;
  reason: string;
}

interface Test {
  id: string;
  package: string;
  target_kind: string;
  target: string;
  name: string;
  verdict: Verdict;
  runs: number;
  tried: StageId[];
  thorough?: StageId[];
  not_tried?: NotTried[];
  ruled_out?: string[];
  failures?: (Failure & { count: number })[];
  accepted?: string;
  findings: Finding[];
}

interface Failure {
  message: string;
  location: { file: string; line: number } | null;
  test_line?: { file: string; line: number };
  matches_log?: boolean;
  output: string;
  excerpts?: Excerpt[];
}

interface Excerpt {
  file: string;
  line: number | null;
  excerpt: [line: number, text: string][];
}

interface Finding extends Failure {
  id: string;
  kind: string;
  severity: "error" | "note";
  trigger: string;
  with_trigger: Counts;
  without_trigger: Counts;
  rate?: { estimate: number; low: number; high: number };
  race?: Race;
  origin?: { label: string; source: Excerpt };
  fix: string;
  replay: string;
  shell?: string;
  accepted?: string;
}

interface Counts {
  failed: number;
  runs: number;
}

interface Race {
  nature: "ordering_window" | "time_budget";
  reasons: string[];
  meanwhile: string | null;
  smallest_pause_ms: number;
  other_test: string | null;
  other_sites: number;
  source: Excerpt | null;
  lanes: { name: string; events: Step[] }[];
}

interface Step {
  at_us: number;
  length_us: number;
  text: string;
  mark: "step" | "pause" | "wrong";
}

// What the page makes of it.

type Child = Node | string | null | undefined | false;
type Standing = "error" | "unconfirmed" | "accepted" | "note";

/** A finding. A broken test has none, and neither has a failure that was not confirmed. */
interface Case {
  id: string;
  test: Test;
  finding: Finding | undefined;
}

interface Cause {
  kind: string;
  trigger: string;
  standing: Standing;
  log_mark: string | null;
  cases: Case[];
}

interface Column {
  group: string;
  name: string;
  about: string;
  stage: StageId;
  condition?: Condition;
}

interface Cell {
  state: "failed" | "noted" | "passed" | "untried";
  words: string;
  /** The id of the case that explains it. */
  link?: string;
}
