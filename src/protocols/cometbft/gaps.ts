import { isJsonObject, type Json, type JsonObject } from '../../io/json.js';
import type { MessageKey } from '../message.js';
import { member, memberAt, textOf } from './fields.js';

type Gap =
  | { total: number; heights: string[] }
  /** An offence whose height is not given has the empty one. */
  | { offence: string; height: string };

/** As written, and in base64 as version 0.34 writes the attributes of events. */
const DOUBLE_SIGN = ['double_sign', 'ZG91YmxlX3NpZ24='];

export function gapIn(object: JsonObject): Gap | undefined {
  const blocks = member(object, 'blocks');
  const conflicting = member(object, 'conflicting_block');
  const offender = member(object, 'consensus_address');
  if (Array.isArray(blocks)) {
    const total = Number(textOf(member(object, 'total_count')));
    const heights = blocks.map((entry) => textOf(memberAt(entry, 'block', 'header', 'height')));
    return total > blocks.length ? { total, heights } : undefined;
  }
  if (conflicting) {
    return {
      offence: 'an attack on a light client',
      height: textOf(memberAt(conflicting, 'signed_header', 'header', 'height')),
    };
  }
  // An entry in the Cosmos SDK's list of evidence.
  if (offender && member(object, 'height'))
    return { offence: `double signing by ${textOf(offender)}`, height: textOf(member(object, 'height')) };
  const attributes = object.type === 'slash' && Array.isArray(object.attributes) ? object.attributes : [];
  const isSlashed = attributes.some(
    (attribute) => isJsonObject(attribute) && DOUBLE_SIGN.includes(textOf(attribute.value)),
  );
  return isSlashed ? { offence: 'a slashing for double signing', height: '' } : undefined;
}

/** For each gap, why the audit is incomplete, unless its other files filled the gap. */
export function reviewGaps(remarks: Json[], offences: MessageKey[]): (string | undefined)[] {
  const gaps = remarks as Gap[];
  // The pages of one search state one total.
  const searches = new Map<number, Set<string>>();
  for (const gap of gaps) {
    if (!('total' in gap)) continue;
    const heights = searches.get(gap.total) ?? new Set();
    searches.set(gap.total, heights);
    for (const height of gap.heights) heights.add(height);
  }
  const shown = new Set(offences.flatMap(({ slot }) => ['', slot.split('/')[0]]));
  return gaps.map((gap) => {
    if ('total' in gap) {
      const given = searches.get(gap.total)?.size ?? 0;
      return given < gap.total
        ? `a page of a search with ${gap.total} blocks, of which the audit has ${given}; add the other pages`
        : undefined;
    }
    if (shown.has(gap.height)) return undefined;
    return (
      `the chain records ${gap.offence}${gap.height && ` at height ${gap.height}`}, which the votes given do not prove; ` +
      'add the block that holds the evidence, and the commit at the height of the offence'
    );
  });
}

/** A consensus state gives each vote as text that holds only the start of its address and its signature. */
export function abbreviatedVotesIn(value: Json): number {
  if (typeof value === 'string') return Number(value.startsWith('Vote{'));
  if (typeof value !== 'object' || value === null) return 0;
  return Object.values(value).reduce((count: number, inner) => count + abbreviatedVotesIn(inner), 0);
}
