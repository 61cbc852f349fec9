import { join } from 'node:path';
import type { Command } from 'commander';
import { canonicalJson } from '../io/canonical.js';
import { parseFieldMap } from '../io/fields.js';
import { describeAgents, describeKey, describeOffence, quoted } from '../report/audit-summary.js';
import { counted, printable, printableJsonPieces } from '../report/terminal.js';
import { type CheckedProof, verifyProofFile } from '../runtime/proof-files.js';
import { writeWholeFile } from '../system/whole-file.js';
import { collectGarbageSooner } from './heap.js';
import { commaList, kindList, oneRoster } from './options.js';
import { createFolder } from './outputs.js';

interface Flags {
  roster: string;
  protocol?: string;
  map?: string[];
  direct?: string[];
  export?: string;
  json?: boolean;
}

const HELP = `
Example:
  byzaudit verify proofs.json --roster roster.json

Exit codes: 0 if there is at least one proof and all hold, 1 otherwise, 2 on bad input.`;

export function register(program: Command): void {
  program
    .command('verify')
    .summary('check proofs against a roster')
    .description('Check the proofs that "byzaudit audit --proofs" wrote. Only the roster is needed, not the logs.')
    .argument('<proofs>', 'the proofs file')
    .requiredOption('--roster <file>', 'the agents’ keys, from a source that you trust', oneRoster)
    .option('--protocol <file>', 'the module of the protocol that the audit was given')
    .option('--map <pairs>', 'with --protocol, where its records keep each field', commaList)
    .option('--direct <kind>', 'with --protocol, a point-to-point kind; may be repeated', kindList)
    .option('--export <folder>', 'write each proof that holds as its protocol’s own nodes take it')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', HELP)
    .action(run);
}

async function run(path: string, flags: Flags): Promise<void> {
  collectGarbageSooner();
  const proofs = await verifyProofFile(path, flags.roster, {
    protocol: flags.protocol,
    map: parseFieldMap(flags.map ?? []),
    directKinds: flags.direct,
    exportProofs: flags.export !== undefined,
  });
  const held = proofs.filter(({ holds }) => holds).length;
  const holds = held > 0 && held === proofs.length;
  process.exitCode = holds ? 0 : 1;
  const summary =
    proofs.length === 0 ? 'The file has no proofs.' : `Holding: ${held} of ${counted(proofs.length, 'proof')}.`;
  const pieces = flags.json
    ? printableJsonPieces({ holds, proofs: proofs.map(({ exported: _, ...proof }) => proof) })
    : [[...proofs.map(describe), summary, ''].join('\n')];
  for (const piece of pieces) process.stdout.write(piece);
  if (flags.export !== undefined) writeExports(flags.export, proofs);
}

function describe(proof: CheckedProof): string {
  const name = `Proof ${quoted(proof.id.slice(0, 12))}`;
  if (!proof.holds) return `${name} fails: ${printable(proof.reason)}.`;
  return `${name} holds: ${describeAgents(proof.convicted)} ${describeOffence(proof.type)} ${describeKey(proof.key)}.`;
}

/** The id of a proof that holds is a digest of the offence, so a file of that name can only be this export. */
function writeExports(folder: string, proofs: CheckedProof[]): void {
  createFolder(folder);
  for (const { id, exported } of proofs) {
    if (exported) writeWholeFile(join(folder, `${exported.name}-${id}.json`), `${canonicalJson(exported.body)}\n`);
  }
}
