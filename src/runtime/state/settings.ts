// The settings under which stored messages mean what they meant. Other changes, of keys for one, need no refusal.
import type { AuditOptions, Job } from '../../audit/job.js';
import { InputError } from '../../errors.js';
import type { Field } from '../../io/fields.js';
import { nativeProtocol } from '../../protocols/native/protocol.js';
import type { Store } from './store.js';

const MEANINGFUL_FIELDS: Field[] = ['run', 'kind', 'sender', 'slot', 'recipient', 'payload'];

interface Settings {
  protocol: string;
  hasRoster: boolean;
  directKinds: string[];
  map: string;
}

function settingsOf({ protocol, roster, layout }: Job, { map = {} }: AuditOptions): Settings {
  // Our own statement covers every field, so a message that verifies was read rightly, whatever its log calls them.
  const isCovered = roster && protocol.name === nativeProtocol.name;
  const mapped = MEANINGFUL_FIELDS.filter((field) => !isCovered && map[field] !== undefined);
  return {
    protocol: protocol.name,
    hasRoster: roster !== undefined,
    directKinds: layout.directKinds,
    map: mapped.map((field) => `${field}=${map[field]}`).join(),
  };
}

function differenceOf(store: Store, before: Settings, now: Settings): string | undefined {
  if (before.protocol !== now.protocol) return `under the protocol ${before.protocol}, not ${now.protocol}`;
  if (before.hasRoster !== now.hasRoster) return before.hasRoster ? 'with a roster' : 'without a roster';
  if (before.map !== now.map) return before.map ? `with --map ${before.map}` : 'without --map';
  const wasDirect = (kind: string): boolean => before.directKinds.includes(kind);
  const changed = [...before.directKinds, ...now.directKinds].find(
    (kind) => wasDirect(kind) !== now.directKinds.includes(kind) && store.has('kind', kind),
  );
  if (changed === undefined) return undefined;
  return `with ${JSON.stringify(changed)} as a ${wasDirect(changed) ? 'direct' : 'broadcast'} kind`;
}

/** Refuses settings under which the stored messages could not be compared with new ones, and notes any others. */
export function adoptSettings(store: Store, name: string, job: Job, options: AuditOptions): void {
  const now = settingsOf(job, options);
  const before = store.log.end > store.log.start ? store.draft.getJson<Settings>('settings') : undefined;
  const difference = before && differenceOf(store, before, now);
  if (difference) {
    throw new InputError(`${name} holds messages that were audited ${difference}; do so again, or use another folder`);
  }
  store.draft.setJson('settings', now);
}
