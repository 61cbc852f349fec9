// Random logs whose every record is known to be authentic or not, and the convictions that follow by trying all pairs.
import { gzipSync } from 'node:zlib';
import canonicalize from 'canonicalize';
import { csvOf, parquetOf, textColumns, utf16Of } from '../logs/support.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { NAMES, rosterOf, withSignature } from './support.js';

const SECRET = Buffer.from('the secret of g');
export const roster = rosterOf({ directKinds: ['share'] });
roster.agents.g.hmacSha256 = SECRET.toString('base64');

/** A table spells some of these alike, and only signatures tell them apart. */
const LOOKALIKES = [5, '5', '5.0', { a: 1 }, '{"a":1}', '{"a": 1}', true, 'True'];
const PLAIN = ['P', 'Q', 'two\nlines, "quoted"', { block: [1, 'é'] }, 7];
const COLUMNS = ['run', 'kind', 'sender', 'slot', 'recipient', 'payload', 'signature', 'signature_valid', 'event'];

const pick = (random, items) => items[random.below(items.length)];

function randomMessage(random, { isSigned, runs, hasEvents }) {
  const payloads = isSigned && random.below(2) ? LOOKALIKES : PLAIN;
  return {
    run: pick(random, runs),
    kind: pick(random, ['vote', 'vote', 'share']),
    sender: pick(random, NAMES),
    slot: 1 + random.below(2),
    recipient: pick(random, ['a', 'b']),
    payload: pick(random, payloads),
    event: hasEvents ? pick(random, ['send', 'receive', 'receive']) : undefined,
  };
}

/** `evidence` is the oracle's own note, and is not written. */
function authentic(random, world) {
  const message = randomMessage(random, world);
  if (!world.isSigned) return { ...message, signature_valid: true, evidence: 'attested' };
  const secret = message.sender === 'g' && random.below(2) ? SECRET : undefined;
  return {
    ...withSignature(message, { direct: message.kind === 'share', secret }),
    evidence: secret ? 'attested' : 'proven',
  };
}

/** Forged, unsigned, from a stranger, or an authentic record with another payload under its signature. */
export function unauthenticated(random, world) {
  const message = { ...randomMessage(random, world), event: pick(random, ['send', 'receive']) };
  if (!world.isSigned) {
    return {
      ...message,
      sender: pick(random, [message.sender, `x${random.below(99)}`]),
      signature_valid: pick(random, [false, undefined]),
    };
  }
  const { evidence, ...original } = pick(random, world.files.flat());
  return pick(random, [
    withSignature(message, { key: 'forger' }),
    { ...message, signature_valid: true },
    withSignature({ ...message, sender: 'stranger' }),
    { ...original, payload: 'altered' },
  ]);
}

export function randomWorld(random, settings = {}) {
  const world = {
    isSigned: random.below(3) > 0,
    runs: pick(random, [['r'], ['r', 's'], ['r', undefined], [undefined]]),
    hasEvents: random.below(2) === 0,
    oneRun: random.below(4) === 0,
    ...settings,
  };
  const file = () => Array.from({ length: 1 + random.below(9) }, () => authentic(random, world));
  return { ...world, files: Array.from({ length: 1 + random.below(4) }, file) };
}

const keyOf = ({ run = '', kind, sender, slot, recipient }) =>
  [run, kind, sender, slot, kind === 'share' ? recipient : ''].join(' ');

/** Each offence with its evidence, in order. */
export function oracle({ files, isSigned, oneRun }) {
  const records = files.flatMap((file, index) =>
    file.filter(({ evidence }) => evidence).map((record) => ({ ...record, file: index })),
  );
  const sendersOf = (some) => new Set(some.map(({ sender }) => sender)).size;
  const isWhole = (file) => sendersOf(records.filter((record) => record.file === file && record.event === 'send')) > 1;
  const offences = new Map();
  for (const a of records) {
    for (const b of records) {
      if (keyOf(a) !== keyOf(b) || canonicalize(a.payload) === canonicalize(b.payload)) continue;
      if (!oneRun && a.file !== b.file && (!a.run || (isWhole(a.file) && isWhole(b.file)))) continue;
      const evidence = a.evidence === 'proven' && b.evidence === 'proven' ? 'proven' : 'attested';
      if (offences.get(keyOf(a))?.evidence !== 'proven') offences.set(keyOf(a), { ...a, evidence });
    }
  }
  const found = [...offences.values()];
  const isKeyIncomplete = !isSigned && sendersOf(records) >= 4 && 2 * sendersOf(found) > sendersOf(records);
  return isKeyIncomplete ? [] : found;
}

export const described = (offences) => offences.map((offence) => `${keyOf(offence)} ${offence.evidence}`).sort();
export const sendersIn = (offences) => [...new Set(offences.map(({ sender }) => sender))].sort();
export const written = (records) => records.map(({ evidence, ...record }) => record);

const respelled = (record) => Object.fromEntries(Object.entries({ ...record, slot: String(record.slot) }).reverse());

export const FORMATS = {
  'log.jsonl': (records) => jsonLines(records),
  'respelled.jsonl': (records) =>
    records.map((record) => `${JSON.stringify(respelled(record), null, 1).replaceAll('\n', '')}\r\n`).join(''),
  'log.jsonl.gz': (records) => gzipSync(jsonLines(records)),
  'wide.jsonl': (records) => utf16Of(jsonLines(records)),
  'log.json': (records) => JSON.stringify(records, null, 2),
  'log.csv': (records) => csvOf(records, { columns: COLUMNS }),
  'log.tsv': (records) => csvOf(records, { columns: COLUMNS, delimiter: '\t', quoteAll: true }),
  'log.parquet': (records) => parquetOf(textColumns(records, COLUMNS)),
};

/** Writes each file in a random format. */
export function save(random, files) {
  return files.map((records) => {
    const name = pick(random, Object.keys(FORMATS));
    return scratchFile(name, FORMATS[name](written(records)));
  });
}

/** The same records in each file, in another order, some of them repeated, and among others that prove nothing. */
export function disturbed(random, world) {
  const files = world.files.map((file) =>
    random.shuffled([
      ...file,
      ...file.filter(() => random.below(3) === 0),
      ...Array.from({ length: random.below(12) }, () => unauthenticated(random, world)),
    ]),
  );
  return random.shuffled(files);
}
