// Damaged gzip, UTF-16 and Parquet end in rejected lines, never in an error; and gzip that changed never passes.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { auditFiles } from '../../../src/runtime/audit-files.js';
import { mutateBytes } from '../mutate.js';

const LINE = '{"sender":"a","slot":1,"payload":"é😀"}';
const columnData = [
  { name: 'sender', type: 'STRING', data: ['a', 'a', null, 'a'] },
  { name: 'slot', type: 'INT64', data: [1n, 2n, 3n, 3n] },
  { name: 'payload', type: 'STRING', data: ['P', '{"a":1}', '5', 'é"'] },
  { name: 'run', type: 'DOUBLE', data: [1, 1, 1, 1] },
];
const FILES = {
  gzip: gzipSync(`${LINE}\n`),
  utf16: Buffer.from(`\uFEFF${LINE}\n`, 'utf16le'),
  parquet: Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 3 })),
};

export default {
  share: 0.01,
  generate(random) {
    const kind = random.pick(Object.keys(FILES));
    return { kind, hex: mutateBytes(random, FILES[kind]).toString('hex') };
  },
  async check({ kind, hex }) {
    const path = join(tmpdir(), `byzaudit-fuzz-${crypto.randomUUID()}.${kind}`);
    const bytes = Buffer.from(hex, 'hex');
    writeFileSync(path, bytes);
    const read = auditFiles([path], { maxDecompressed: 2 ** 20 }).finally(() => rmSync(path));
    const report = await read.catch((error) => assert.match(error.message, /recording is empty/));
    const isAccepted = report?.verdict === 'clean';
    if (kind === 'gzip' && isAccepted) {
      assert.equal(report.messages, 1);
      assert.equal(gunzipSync(bytes).toString(), `${LINE}\n`);
    }
    return isAccepted;
  },
};
