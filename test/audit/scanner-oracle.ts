// The scanner against the general reader.
import assert from 'node:assert/strict';
import { textOf } from '../../src/io/entry-writer.js';
import { parseRecord } from '../../src/io/json.js';
import { createLayout, forwardedLayout, pathsRead } from '../../src/io/layout.js';
import { MAX_FORWARDING_DEPTH } from '../../src/io/limits.js';
import { keyOf, keyText, readMessage } from '../../src/protocols/message.js';
import { classesOf, copiesOf, scanned } from '../logs/scanned.js';

function attempt(read) {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return read();
  } catch (error) {
    if (error.name !== 'InputError') throw error;
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function generalReading(bytes, layout) {
  const [rows, rejected] = [[], []];
  const lines = bytes.toString('latin1').split('\n');
  for (const [line, latin] of lines.flatMap((whole, index) => whole.split('\0').map((piece) => [index, piece]))) {
    const text = textOf(Buffer.from(latin, 'latin1'));
    if (/^[ \t\r]*$/.test(text)) continue;
    let message = attempt(() => readMessage(parseRecord(text, pathsRead(layout)), layout));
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

function scannedReading(bytes, options, mergeCopies) {
  const { rows, rejected, events } = scanned(bytes, { ...options, mergeCopies });
  return {
    rows: rows.map((row) => ({ ...row, place: `${row.line - 1}/${row.forwards}` })),
    rejected: rejected.map(({ line }) => line - 1),
    events,
  };
}

/** Asserts that the scanner accepts, refuses and compares as the general reader does. Returns what they read. */
export function assertScannerAgrees(bytes, options = {}) {
  const layout = createLayout(options);
  const hasRoster = options.hasRoster ?? true;
  const expected = generalReading(bytes, layout);
  const found = scannedReading(bytes, options, false);
  const column = ({ rows }, name) => rows.map((row) => row[name]);
  assert.deepEqual(found.rejected, expected.rejected);
  assert.deepEqual(column(found, 'place'), column(expected, 'place'));
  for (const name of ['key', 'content'])
    assert.deepEqual(classesOf(column(found, name)), classesOf(column(expected, name)));
  // Text that fits in a token is too short to be a signature, and all such are bad alike.
  const credentials = expected.rows.map(({ message: { signature = '', attested } }) =>
    hasRoster ? Buffer.byteLength(signature) > 15 && signature : attested,
  );
  assert.deepEqual(classesOf(column(found, 'credential')), classesOf(credentials));
  const merged = scannedReading(bytes, options, true);
  assert.deepEqual(
    [merged.rejected, Object.values(copiesOf(merged)), merged.events],
    [found.rejected, Object.values(copiesOf(found)), expected.events],
  );
  return expected;
}
