// What comparing traces takes, and what it gives.

export interface TraceOptions {
  /** Calls a replay unfaithful if it breaks the recording's happens-before order. */
  strict?: boolean;
  /** True weighs leads in a recording of any size, and false in none. By default large ones need replays. */
  leads?: boolean;
  /** Adds `diagrams` to the report. */
  diagrams?: boolean;
}

export type Fidelity = 'unfaithful' | 'identical' | 'diverged' | 'reordered';

/** Why a replay is not identical. The first two make it unfaithful, the last reordered, and the rest diverged. */
export type ReplayCause =
  | 'received-before-sent'
  | 'recorded-order-broken'
  | 'nothing-recorded'
  | 'outside-input'
  | 'sends-differ'
  | 'cut-short'
  | 'delivery-order';

/** A send or a receive, as its line has it. */
export interface TraceEvent {
  file: string;
  line: number;
  event: 'send' | 'receive';
  /** Where it happens: at the sender of a send, at the recipient of a receive. */
  agent: string;
  /** The recorded run, by which messages are matched across traces. */
  replayOf: string;
  kind: string;
  sender: string;
  slot: string;
  /** Absent from a send to everyone. */
  recipient?: string;
  /** The payload's RFC 8785 form, cut to 200 characters. */
  payload: string;
  digest: string;
}

/** What one agent did at one point of each trace. A side is absent where that trace has nothing to show. */
export interface Divergence {
  agent: string;
  recorded?: TraceEvent;
  replayed?: TraceEvent;
}

/** Two receives of the replay, which the recording has the other way round. */
export interface SwappedDelivery {
  early: TraceEvent;
  late: TraceEvent;
}

/** `before` had to precede `after`, which is an event of the replay, and did not. */
export interface BrokenEdge {
  /**
   * `send-receive`: the send and the receive of one message, both in the replay.
   * `recorded-order`: a receive of the recording, and the send that the replay made without it.
   */
  type: 'send-receive' | 'recorded-order';
  before: TraceEvent;
  after: TraceEvent;
}

/** How a replay relates to the recording. It describes the scheduler, and accuses nobody. */
export interface ReplayResult {
  file: string;
  fidelity: Fidelity;
  respectsRecordedOrder: boolean;
  /** The replay's sends and receives, without repeats and bad signatures. */
  events: number;
  cause?: ReplayCause;
  /** The earliest point of the replay at which an agent's history leaves the recorded one. */
  firstDivergence?: Divergence;
  /** Where the first divergence is one delivery overtaking another. */
  swappedDelivery?: SwappedDelivery;
  /** In a diverged replay, the earliest difference that the order of delivery cannot explain. */
  unexplained?: Divergence;
  /** The first 10 of each type. */
  brokenEdges: BrokenEdge[];
  /** The first 100 agents that a chain of messages leads to from the first divergence, in either trace. */
  downstream: string[];
  /** Exact, however many entries the lists above hold. */
  counts: Record<'brokenEdges' | 'downstream', number>;
  /** The events around the first divergence (without one, around the first broken edge), in the order they happened. */
  window?: { recording: TraceEvent[]; replay: TraceEvent[] };
}

/** Suspicion, never accusation. */
export interface Lead {
  type: 'silence' | 'selective-delivery' | 'unsent-message';
  agent: string;
  /** The line to start from. */
  file: string;
  line: number;
  /** How many slots or messages show it. */
  count: number;
  /** It quotes names from the log, so it must be escaped before it is shown. */
  seen: string;
  innocentCauses: string[];
  wouldSettleIt: string;
}

/** The lines around the two messages of an equivocation. A record without `event` is given as a send. */
export interface Diagram {
  /** Its index in the report's `equivocations`. */
  equivocation: number;
  events: TraceEvent[];
}
