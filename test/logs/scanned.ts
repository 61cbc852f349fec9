// Runs the map step alone, in memory, and reads again every record that it accepts.
import assert from 'node:assert/strict';
import { listRejected } from '../../src/audit/bad-lines.js';
import { locate } from '../../src/audit/chunk.js';
import { createJob } from '../../src/audit/job.js';
import { scanChunk, scanTrace } from '../../src/audit/map.js';
import { messageIn } from '../../src/audit/reread.js';
import { runHere } from '../../src/audit/steps.js';
import { memoryStorage } from '../../src/audit/storage.js';
import { createLayout } from '../../src/io/layout.js';
import { ENTRY_WORDS, isSenderEntry, positionOf } from '../../src/kernels/entry.js';
import { keyOf, keyText } from '../../src/protocols/message.js';
import { nativeProtocol } from '../../src/protocols/native/protocol.js';

/** The options are those of a layout, and the ones named here. */
export function scanned(bytes, options = {}) {
  const {
    format,
    fields,
    protocol = nativeProtocol,
    chunkBytes = 2 ** 24,
    mergeCopies = false,
    events = false,
  } = options;
  const job = createJob({ chainId: options.chainId }, { roster: undefined, protocol, hasReplays: false });
  Object.assign(job, { layout: createLayout(options), roster: options.hasRoster === false ? undefined : {} });
  const files = [{ name: 'input', source: { bytes }, size: bytes.length, format, fields }];
  const session = { job, protocol, storage: memoryStorage, files, maxChunkBytes: chunkBytes };
  const chunks = runHere(session, scanTrace(session, files, false));
  const rows = chunks.flatMap(({ chunk }) => {
    const { writer } = scanChunk(session, chunk, { mergeCopies, events, maxRejections: 0 });
    const words = new Uint32Array(writer.scanner.partition(1).entries.slice().buffer);
    const entries = Array.from({ length: words.length / ENTRY_WORDS }, (_, index) => index * ENTRY_WORDS);
    return entries
      .filter((entry) => !isSenderEntry(words, entry))
      .map((entry) => {
        const [key, content, credential] = [0, 2, 4].map(
          (word) => `${words[entry + word] >>> (word ? 0 : 16)},${words[entry + word + 1]}`,
        );
        const location = locate(chunk, positionOf(words, entry));
        const message = messageIn(session, chunk, location);
        return { ...location, key, content, credential, copies: words[entry] & 0xffff, message };
      });
  });
  const count = (name) => chunks.reduce((total, { counts }) => total + counts[name], 0);
  return { rows, rejected: listRejected(session, chunks), events: count('events'), unselected: count('unselected') };
}

/** Each value as the index of its first appearance, so that two lists agree when they group their items alike. */
export function classesOf(values) {
  const first = new Map();
  return values.map((value, index) => first.get(value) ?? first.set(value, index).get(value));
}

export function copiesOf({ rows }) {
  const tally = {};
  for (const { content, credential, copies } of rows)
    tally[content + credential] = (tally[content + credential] ?? 0) + copies;
  return tally;
}

const outline = ({ rows, rejected }) => [
  rows.map(({ line, message }) => [line, keyText(keyOf(message)), message.digest, message.cell]),
  rejected.map(({ line, cause }) => [line, cause.split(';')[0]]),
];

/**
 * Asserts that the hashes tell apart what the general reader does, that nothing is rejected without a cause, and that
 * neither the size of the chunks nor the merging of copies changes anything.
 */
export function assertConsistent(bytes, options) {
  const whole = scanned(bytes, { ...options, chunkBytes: undefined });
  const keys = whole.rows.map(({ message }) => keyText(keyOf(message)));
  assert.deepEqual(classesOf(whole.rows.map(({ key }) => key)), classesOf(keys));
  const meanings = whole.rows.map(({ message }, index) => JSON.stringify([keys[index], message.digest, message.cell]));
  for (const [index, first] of classesOf(whole.rows.map(({ content }) => content)).entries()) {
    assert.equal(meanings[index], meanings[first]);
  }
  assert.deepEqual(
    whole.rejected.filter(({ cause }) => /changed while/.test(cause)),
    [],
  );
  if (options.chunkBytes) assert.deepEqual(outline(scanned(bytes, options)), outline(whole));
  const copies = (reading) => Object.values(copiesOf(reading));
  assert.deepEqual(copies(scanned(bytes, { ...options, chunkBytes: undefined, mergeCopies: true })), copies(whole));
  return whole;
}
