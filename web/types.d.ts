// The data that src/report/html/ puts into a page. Times are in the profile's unit, and a function
// is an index into `Page.functions`.

declare const dagre: typeof import("@dagrejs/dagre").default;

type Interval = [low: number, high: number];

interface FunctionInfo {
  name: string;
  /** Absent if the name is short already. */
  short?: string;
  /** Without template arguments and parameters; absent if the name has none. */
  bare?: string;
  module: number;
  /** An index into `Page.files`, and a line. */
  start?: [file: number, line: number];
}

interface ModuleInfo {
  name: string;
  executable: boolean;
  /** Whether it came with the system, so that the user is unlikely to have built it. */
  system: boolean;
  stripped: boolean;
}

interface Page {
  kind: "report" | "comparison";
  title: string;
  facts: [label: string, value: string][];
  findings: { code: string; message: string }[];
  unit: string;
  wall: boolean;
  /** Whether total times are estimated from call counts. */
  estimated: boolean;
  /** Whether self times are too, because a filter has divided them. */
  selfEstimated: boolean;
  /** Whether every block of figures has a twin, as `--own` would give it. */
  hasOwnVersion: boolean;
  modules: ModuleInfo[];
  files: string[];
  functions: FunctionInfo[];
  /** The function that is selected when the page opens. */
  selected: number | null;
  /** The parts of the profile that can be shown alone; the first is the whole. */
  scopes: Part[];
  omittedScopes: number;
  /** Whether the profile tells kernel from user time, and waiting for a CPU from being blocked. */
  tellsKernel: boolean;
  tellsReady: boolean;
  /** Null if the profile has no timeline. */
  activity: Activity | null;
}

/** One choice of the selector. */
interface Part {
  key: string;
  kind: string;
  label: string;
  seconds: number;
  waiting: number;
  block: number;
  /** Absent for the whole. */
  threads?: number[];
}

/** What some threads did when. */
interface Strip {
  label: string;
  threads: number[];
  /** User, kernel, ready and blocked time. Each has a height for every column, in percent. */
  layers: number[][];
}

interface Activity {
  /** The seconds at which the strips begin and end. */
  from: number;
  to: number;
  /** How far off a sample's time may be; 0 unless the timeline was coarsened. */
  grain: number;
  threads: Strip[];
  omittedThreads: number;
  /** Empty unless some threads share a name. */
  names: Strip[];
  /** Whether the page holds `Samples`. */
  hasSamples: boolean;
}

/** The profile's own tables, by column, from which the figures of a range of time are worked out. */
interface Samples {
  runs: number;
  /** By thread. */
  ranks: (number | null)[];
  locations: [fn: number, line: [file: number, line: number] | null][];
  /** By stack: how many rows back its caller is, or 0 for none; and its innermost frame. */
  parent: number[];
  location: number[];
  /** By sample row. `kind` is an index into `Strip.layers`, or 4 for overhead. */
  thread: number[];
  stack: number[];
  kind: number[];
  count: number[];
  seconds: number[];
  /** How many spans the row owns, after those of the rows before it. */
  spans: number[];
  /** By span, in microseconds: its start after that of its row's last, its weight, and its length less that. */
  delay: number[];
  weight: number[];
  slack: number[];
}

interface FunctionRow {
  fn: number;
  self: number;
  total: number;
  selfPercent: number;
  totalPercent: number;
  selfInterval?: Interval;
  totalInterval?: Interval;
  /** Whether the self time cannot be told from zero. */
  faint?: boolean;
  selfWaiting: number;
  totalWaiting: number;
  /** Absent if 0, or not known. */
  selfKernel?: number;
  totalKernel?: number;
  selfReady?: number;
  totalReady?: number;
  /** In decimal, since a count can be too large for a JavaScript number. */
  calls?: string;
  lowerBound?: boolean;
  selfPerCall?: number;
  totalPerCall?: number;
  cycle?: number;
  /** Self time over the ranks. */
  ranks?: [min: number, mean: number, max: number];
}

interface Arc {
  caller: number;
  callee: number;
  seconds: number;
  /** The part of `seconds` spent waiting. */
  waiting: number;
  calls?: string;
  /** The sign before the count: for a lower bound, or a caller that is inferred. */
  doubt?: string;
  /** Stands for a path through functions that a drawing leaves out. */
  indirect?: boolean;
}

/** The functions and arcs of one drawing. */
interface Drawing {
  nodes: number[];
  arcs: Arc[];
  rest?: Rest[];
}

/** The callers or callees of a function that a drawing leaves out, the heaviest first. */
interface Rest {
  fn: number;
  end: "caller" | "callee";
  arcs: Arc[];
}

/** A call tree by column. A parent comes before its children; a root's parent is -1. */
interface Tree {
  parent: number[];
  fn: number[];
  /** Self time. */
  seconds: number[];
  /** The part of it spent waiting or, in a comparison, the base's self time. */
  other: number[];
}

type LineCost = [
  fn: number,
  file: number,
  line: number,
  self: number,
  total: number,
  calls: string | null,
  waiting: number,
];

interface Scope {
  seconds: number;
  waiting: number;
  /** The part of running that was in the kernel, and the part of waiting that was for a CPU. */
  kernel: number;
  ready: number;
  overhead: number;
  samples: number;
  calls?: string;
  rows: FunctionRow[];
  tree: Tree;
}

/** What only the call graph and the function view need of a scope. */
interface Links {
  arcs: Arc[];
  /** From the smallest to the largest. */
  drawings: Drawing[];
  lines: LineCost[];
}

interface SourceText {
  /** Why the text is absent or may not match. */
  note?: string;
  /** By line number. */
  lines: Record<number, string>;
}

interface Sources {
  /** By index into `Page.files`. */
  files: Record<number, SourceText>;
  /** By function: the lines to show of each file. */
  ranges: Record<number, [file: number, first: number, last: number][]>;
}

interface Change {
  fn: number;
  base: number;
  new: number;
  percent?: number;
  interval?: Interval;
  baseCalls?: number;
  newCalls?: number;
  verdict: "slower" | "faster" | "unclear";
  presence?: "new" | "vanished";
}

interface Comparison {
  whole: Omit<Change, "fn">;
  rows: Change[];
  tree: Tree;
  noise: Noise;
}

interface Noise {
  /** What one sample adds to the time per run. */
  sample: [base: number, now: number];
  /** Half the width of the interval of the whole's change, as a fraction of the whole. */
  margin: number;
}

/** What the URL's fragment holds. */
interface State {
  view: string;
  scope: string;
  /** Two times with a hyphen between them; empty for the whole run. */
  period: string;
  /** -1 if no function is selected. */
  fn: number;
  search: string;
  sort: string;
  reverse: boolean;
  zoom: string;
  inverted: boolean;
  baseWidths: boolean;
  detail: number;
  around: boolean;
  /** Whether only the user's own code is shown. */
  own: boolean;
  /** The function around which the call graph draws many neighbours, not a few. */
  expanded: number;
}

interface Pane {
  element: HTMLElement;
  /** Called while the view is shown, after each change of the state or the window's size. */
  update(): void | Promise<void>;
  /** Gets the keys that no field, button or link has a use for, wherever the focus is. */
  onKey?(event: KeyboardEvent): void;
  /** The function that Enter in the search box selects: the selected one, if it is among those shown. */
  firstMatch?(matches: boolean[]): number | undefined;
  /** The figures of the part of the selected function that the view points at, if it is only a part. */
  describePart?(): string | undefined;
}

interface View extends Pane {
  id: string;
  label: string;
}
