// The scanner against the general reader.
import assert from 'node:assert/strict';
import { createJob } from '../../src/audit/job.js';
import { scanChunk } from '../../src/audit/map.js';
import { memoryStorage } from '../../src/audit/storage.js';
import { parseJson } from '../../src/io/json.js';
import { createLayout, forwardedLayout } from '../../src/io/layout.js';
import { MAX_FORWARDING_DEPTH } from '../../src/io/limits.js';
import { ENTRY_WORDS, positionOf } from '../../src/kernels/entry.js';
import { keyOf, keyText, readMessage } from '../../src/protocols/message.js';
import { nativeProtocol } from '../../src/protocols/native/protocol.js';

const SENDER_ONLY = 3;
const decoder = new TextDecoder('utf-8', { fatal: true });
const baseJob = createJob({}, { roster: undefined, protocol: nativeProtocol, hasReplays: false });

function attempt(read) {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return read();
  } catch (error) {
    if (error.name !== 'InputError' && error.code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function generalReading(bytes, layout) {
  const [rows, rejected] = [[], []];
  for (const [line, latin] of bytes.toString('latin1').split('\n').entries()) {
    const text = attempt(() => decoder.decode(Buffer.from(latin, 'latin1')));
    if (text !== undefined && /^[ \t\r]*$/.test(text)) continue;
    let message = text && attempt(() => readMessage(parseJson(text), layout));
    if (!message) rejected.push(line);
    for (let forwards = 0; message && forwards <= MAX_FORWARDING_DEPTH; forwards++) {
      const key = keyText(keyOf(message));
      rows.push({ place: `${line}/${forwards}`, key, content: key + message.digest, message });
      const { kind, payload } = message;
      message = layout.relayKinds.includes(kind) && attempt(() => readMessage(payload, forwardedLayout(layout)));
    }
  }
  const events = rows.filter(({ place, message }) => place.endsWith('/0') && message.event).length;
  return { rows, rejected, events };
}

function scannedReading(bytes, layout, hasRoster, mergeCopies) {
  const job = { ...baseJob, layout, roster: hasRoster ? {} : undefined };
  const chunk = { file: 0, source: { bytes }, fileSize: bytes.length, start: 0, end: bytes.length };
  const scanner = scanChunk({ job, storage: memoryStorage }, chunk, { mergeCopies, events: false });
  const { entries } = scanner.partition(1);
  const words = new Uint32Array(entries.buffer, entries.byteOffset, entries.length / 4);
  const rows = [];
  for (let entry = 0; entry < words.length; entry += ENTRY_WORDS) {
    const [key, content, credential] = [0, 2, 4].map(
      (word) => `${words[entry + word] >>> (word ? 0 : 16)},${words[entry + word + 1]}`,
    );
    const { line, forwards } = positionOf(words, entry);
    if (credential !== `${SENDER_ONLY},0`)
      rows.push({ place: `${line}/${forwards}`, key, content, credential, copies: words[entry] & 0xffff });
  }
  return {
    rows,
    events: scanner.counts().events,
    rejected: [...scanner.rejections()].filter((_, index) => index % 2 === 1),
  };
}

/** Each value as the index of its first appearance, so that two lists agree when they group their items alike. */
function classesOf(values) {
  const first = new Map();
  return values.map((value, index) => first.get(value) ?? first.set(value, index).get(value));
}

function copiesOf({ rows }) {
  const tally = {};
  for (const { content, credential, copies } of rows)
    tally[content + credential] = (tally[content + credential] ?? 0) + copies;
  return tally;
}

/** Asserts that the scanner accepts, refuses and compares as the general reader does. Returns what they read. */
export function assertScannerAgrees(bytes, options = {}) {
  const layout = createLayout(options);
  const hasRoster = options.hasRoster ?? true;
  const expected = generalReading(bytes, layout);
  const scanned = scannedReading(bytes, layout, hasRoster, false);
  const column = ({ rows }, name) => rows.map((row) => row[name]);
  assert.deepEqual(scanned.rejected, expected.rejected);
  assert.deepEqual(column(scanned, 'place'), column(expected, 'place'));
  for (const name of ['key', 'content'])
    assert.deepEqual(classesOf(column(scanned, name)), classesOf(column(expected, name)));
  // Text that fits in a token is too short to be a signature, and all such are bad alike.
  const credentials = expected.rows.map(({ message: { signature = '', attested } }) =>
    hasRoster ? Buffer.byteLength(signature) > 15 && signature : attested,
  );
  assert.deepEqual(classesOf(column(scanned, 'credential')), classesOf(credentials));
  const merged = scannedReading(bytes, layout, hasRoster, true);
  assert.deepEqual(
    [merged.rejected, copiesOf(merged), merged.events],
    [scanned.rejected, copiesOf(scanned), expected.events],
  );
  return expected;
}
