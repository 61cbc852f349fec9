import type { TraceRecord } from '../../src/agents/record.js';
import { attributeByzantine } from '../../src/audit/attribute.js';
import type { AuditReport } from '../../src/audit/report.js';
import { type ConsensusOptions, type ConsensusRun, simulateConsensus } from '../../src/simulate/consensus.js';
import { observableIn } from '../../src/simulate/consensus-truth.js';
import { FAULTS } from '../../src/simulate/consensus-voters.js';
import { createRandom, type Random } from '../../src/system/random.js';

/** How a run reaches the auditor. */
const VIEWS = ['with replays', 'pooled with its replays', 'some logs, shuffled'] as const;
const FORGED_COPIES = 3;

export interface Trial {
  events: number;
  /** Equivocations and forging relays that the audited records give away. */
  offences: number;
  replays: number;
  /** Each list is empty when the audit is right. */
  failures: Record<'honestAccused' | 'missed' | 'invented' | 'replaysMisjudged', string[]>;
}

/** Simulates one run with faults that the seed chooses, audits it, and compares the report with the truth. */
export async function runTrial(seed: number, audit: typeof attributeByzantine = attributeByzantine): Promise<Trial> {
  const random = createRandom(seed + 2 ** 32);
  const view = VIEWS[seed % VIEWS.length];
  const run = await simulateConsensus({ ...drawOptions(random, view !== 'some logs, shuffled'), seed });
  const { roster, recording, truth } = run;
  const replays = view === 'with replays' ? run.replays : [];
  const records = view === 'with replays' ? recording : mixedUp(run, view === 'some logs, shuffled', random);
  const report = audit(withForgedCopies(records, random), { roster, replays, strict: random.uniform() < 0.5 });

  const admissible = [records, ...replays.filter((_, index) => truth.replays[index].faithful)].flat();
  const [expected, found] = [offencesIn(observableIn(admissible, truth.faulty.forgers)), offencesOf(report)];
  const guilty = [...truth.faulty.twins, ...truth.faulty.forgers];
  return {
    events: records.length + replays.flat().length,
    offences: expected.size,
    replays: replays.length,
    failures: {
      honestAccused: report.convicted.filter((agent) => !guilty.includes(agent)),
      missed: [...expected].filter((offence) => !found.has(offence)),
      invented: [...found].filter((offence) => !expected.has(offence)),
      replaysMisjudged: replays.flatMap((_, index) => {
        const fidelity = report.replays[index]?.fidelity;
        const allowed = truth.replays[index].faithful ? ['identical', 'reordered'] : ['unfaithful'];
        return allowed.includes(fidelity) ? [] : [`replay ${index + 1} is ${fidelity}`];
      }),
    },
  };
}

function drawOptions(random: Random, hasReplays: boolean): ConsensusOptions {
  const sometimes = (): boolean => random.uniform() < 0.25;
  const agents = 4 + random.below(7);
  const options: ConsensusOptions = {
    agents,
    slots: 2 + random.below(4),
    fanout: random.uniform() < 0.5 ? agents - 1 : 1 + random.below(agents - 1),
    gossip: sometimes(),
    shares: sometimes(),
    receipts: sometimes(),
    replays: hasReplays ? 1 + random.below(2) : 0,
    unfaithful: Number(hasReplays && sometimes()),
  };
  // Up to half are faulty: a proof does not depend on an honest majority.
  for (let faults = random.below(1 + (agents >> 1)); faults > 0; faults--) {
    const fault = FAULTS[random.below(FAULTS.length)];
    options[fault] = (options[fault] ?? 0) + 1;
  }
  return options;
}

/** All traces in one heap, with repeats; or only what some agents logged, so that an equivocation may not show. */
function mixedUp({ recording, replays, roster }: ConsensusRun, isPartial: boolean, random: Random): TraceRecord[] {
  const agents = random.shuffled(Object.keys(roster.agents));
  const loggers = isPartial ? agents.slice(0, 1 + random.below(agents.length)) : agents;
  const logged = [recording, ...replays]
    .flat()
    .filter(({ event, sender, recipient }) => loggers.includes(event === 'send' ? sender : String(recipient)));
  const records = logged.length > 0 ? logged : recording;
  return random.shuffled([...records, ...records.filter(() => random.uniform() < 0.1)]);
}

/** An outsider alters a few messages, and its copies come first. */
function withForgedCopies(records: TraceRecord[], random: Random): TraceRecord[] {
  const forge = (): TraceRecord => ({ ...records[random.below(records.length)], payload: 'altered' });
  return [...Array.from({ length: random.below(FORGED_COPIES + 1) }, forge), ...records];
}

function offencesIn({ equivocations, forgingRelays }: ReturnType<typeof observableIn>): Set<string> {
  return new Set([
    ...equivocations.map(({ run, kind, sender, slot }) => `agent ${sender}: ${kind} ${slot} of ${run}`),
    ...forgingRelays.map((relay) => `agent ${relay}: forged forwarding`),
  ]);
}

function offencesOf({ equivocations, forgingRelays }: AuditReport): Set<string> {
  return offencesIn({ equivocations, forgingRelays: forgingRelays.map(({ relay }) => relay) });
}
