// When a guard starts, and when it starts afresh.
import { acceptedBy } from './options.js';
import { checkTopology } from './profile.js';
import { commonForm, dimensionsOf, formOf, type Submissions } from './screening.js';
import { checkSettings, DEFAULT_FALSE_ALARM_RATE, defaultFaultBudget, defaultWindow } from './settings.js';
import { createRun, type RunState } from './state.js';
import type { GuardOptions, Round } from './types.js';

/** One odd round must not cost the guard all that it has learnt. */
const ROUNDS_TO_CHANGE_FORM = 3;

/** A run, if more than `outvoted` proposals share a form. */
function start(options: GuardOptions, round: Round, submissions: Submissions, outvoted: number): RunState | undefined {
  const common = commonForm(submissions);
  // More agents than may be faulty include an honest one, so the faulty cannot choose the form.
  const faulty = options.f ?? defaultFaultBudget(submissions.agents.length);
  if (!common || common.backers <= Math.max(outvoted, faulty)) return undefined;
  const { form, backers } = common;
  const { f = defaultFaultBudget(backers), window = defaultWindow(f), profile } = options;
  const settings = { f, window, falseAlarmRate: options.falseAlarmRate ?? DEFAULT_FALSE_ALARM_RATE };
  checkSettings(settings);
  if (profile) {
    // A planner may still say what it accepted.
    const isOpen = round.accepted == null && profile.topology.acceptedBy === 'planner';
    const seen = { agents: Object.keys(round.proposals).length, dimensions: dimensionsOf(form) };
    checkTopology(profile.topology, isOpen ? seen : { ...seen, acceptedBy: acceptedBy(round, options) });
  }
  return createRun(options, settings, form, backers);
}

/**
 * Counts a round's vote on the form of a proposal. Returns a new run once the agents first agree on one, when the
 * first rounds turn out to have been stray lines, and when a majority keeps to another that no profile rules out.
 */
export function freshRun(
  run: RunState | undefined,
  options: GuardOptions,
  round: Round,
  submissions: Submissions,
): RunState | undefined {
  if (!run) return start(options, round, submissions, 0);
  const size = submissions.agents.length;
  const wasThin = run.age < run.settings.window && size > 2 * run.backers && !options.profile;
  const fuller = wasThin ? start(options, round, submissions, 2 * run.backers) : undefined;
  if (fuller) return fuller;

  let backers = 0;
  for (const content of submissions.contents) if (formOf(content) === run.form) backers++;
  run.backers = Math.max(run.backers, backers);
  // A majority is one of the fullest round so far, so that absences do not make one.
  const minority = Math.max(run.settings.f, Math.max(size, run.backers) >> 1);
  const isLost = size - backers > minority && (commonForm(submissions)?.backers ?? 0) > minority;
  run.lostRounds = isLost ? run.lostRounds + 1 : 0;
  const mustChange = run.lostRounds >= ROUNDS_TO_CHANGE_FORM && !options.profile;
  return mustChange ? start(options, round, submissions, minority) : undefined;
}
