// The write-ahead log as a node keeps it in data/cs.wal. Each entry is a CRC-32C, a length and a `TimedWALMessage`.
import type { JsonObject } from '../../io/json.js';
import type { Source } from '../../io/source.js';
import { toBytes, toText } from '../../system/bytes.js';
import { loadCrc32c, loadProtobuf } from './libraries.js';

/** The member of the document that stands for the part of a log that cannot be read. */
export const WAL_DAMAGE = 'byzaudit/damage';

const HEADER_BYTES = 8;
/** Well above the megabyte that a node allows. */
const MAX_ENTRY_BYTES = 2 ** 24;
const LINES_PER_PIECE = 1024;
const [VARINT, DELIMITED] = [0, 2];
/** From a `TimedWALMessage` through its `WALMessage` and `MsgInfo` to a consensus `Message`. */
const TO_MESSAGE = [2, 2, 1];
/** From there to a `Proposal`, and to a `Vote`. */
const TO_PROPOSAL = [3, 1];
const TO_VOTE = [6, 1];

type Fields = (bigint | Uint8Array | undefined)[];

/** One line of JSON for each entry, so that a line in a report is an entry's number. Undefined for any other file. */
export function walAsJson(source: Source): Iterable<Uint8Array> | undefined {
  return entryAt(source, 0) && linesOf(source);
}

/** Undefined unless a whole entry with the right checksum starts there. */
function entryAt(source: Source, position: number): Uint8Array | undefined {
  if (position + HEADER_BYTES > source.size) return undefined;
  const header = new DataView(new ArrayBuffer(HEADER_BYTES));
  source.read(new Uint8Array(header.buffer), position);
  const length = header.getUint32(4);
  if (length === 0 || length > Math.min(MAX_ENTRY_BYTES, source.size - position - HEADER_BYTES)) return undefined;
  const entry = new Uint8Array(length);
  source.read(entry, position + HEADER_BYTES);
  return loadCrc32c().buf(entry) === header.getInt32(0) ? entry : undefined;
}

function* linesOf(source: Source): Generator<Uint8Array> {
  let lines: string[] = [];
  for (let position = 0; position < source.size; ) {
    const entry = entryAt(source, position);
    const damage = `the write-ahead log is cut short or damaged at byte ${position}, and is not read past it`;
    lines.push(entry ? lineFor(entry) : JSON.stringify({ [WAL_DAMAGE]: damage }));
    position = entry ? position + HEADER_BYTES + entry.length : source.size;
    if (lines.length < LINES_PER_PIECE && position < source.size) continue;
    yield toBytes(`${lines.join('\n')}\n`, 'utf8');
    lines = [];
  }
}

function lineFor(entry: Uint8Array): string {
  try {
    const message = follow(fieldsOf(entry), TO_MESSAGE);
    const [vote, proposal] = [follow(message, TO_VOTE), follow(message, TO_PROPOSAL)];
    if (vote.length > 0) return JSON.stringify({ ...signedFields(vote, 4, 8), validator_address: base64(vote[6]) });
    if (proposal.length === 0) return '';
    return JSON.stringify({ ...signedFields(proposal, 5, 7), pol_round: integer(proposal[4]) });
  } catch {
    return JSON.stringify({ [WAL_DAMAGE]: 'an entry of the write-ahead log is not the protobuf that CometBFT writes' });
  }
}

/** What a vote and a proposal have in common. The timestamp follows the block id in both. */
function signedFields(fields: Fields, blockField: number, signatureField: number): JsonObject {
  const block = follow(fields, [blockField]);
  const [parts, time] = [follow(block, [2]), follow(fields, [blockField + 1])];
  const second = new Date(1000 * Number(integer(time[1]))).toISOString().slice(0, -'.000Z'.length);
  return {
    type: integer(fields[1]),
    height: integer(fields[2]),
    round: integer(fields[3]),
    block_id: { hash: base64(block[1]), parts: { total: integer(parts[1]), hash: base64(parts[2]) } },
    timestamp: `${second}.${integer(time[2]).padStart(9, '0')}Z`,
    signature: base64(fields[signatureField]),
  };
}

const integer = (field: Fields[number]): string => (typeof field === 'bigint' ? String(field) : '0');
const base64 = (field: Fields[number]): string => (field instanceof Uint8Array ? toText(field, 'base64') : '');

function follow(fields: Fields, path: number[]): Fields {
  return path.reduce((outer, number) => (outer[number] instanceof Uint8Array ? fieldsOf(outer[number]) : []), fields);
}

/** A protobuf message's fields, by their numbers. */
function fieldsOf(bytes: Uint8Array): Fields {
  const fields: Fields = [];
  for (const reader = new (loadProtobuf().BinaryReader)(bytes); reader.pos < reader.len; ) {
    const [number, wireType] = reader.tag();
    if (wireType === VARINT) fields[number] = BigInt(reader.int64());
    else if (wireType === DELIMITED) fields[number] = reader.bytes();
    else reader.skip(wireType);
  }
  return fields;
}
