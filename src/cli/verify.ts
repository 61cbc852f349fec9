import type { Command } from 'commander';
import { describeKey, quoted } from '../report/audit-summary.js';
import { counted, printable, printableJson } from '../report/terminal.js';
import { type CheckedProof, verifyProofFile } from '../runtime/verify-file.js';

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
    .requiredOption('--roster <file>', 'the agents’ keys, from a source that you trust')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', HELP)
    .action(run);
}

async function run(path: string, flags: { roster: string; json?: boolean }): Promise<void> {
  const proofs = await verifyProofFile(path, flags.roster);
  const held = proofs.filter(({ holds }) => holds).length;
  const holds = held > 0 && held === proofs.length;
  process.exitCode = holds ? 0 : 1;
  const summary =
    proofs.length === 0 ? 'The file has no proofs.' : `Holding: ${held} of ${counted(proofs.length, 'proof')}.`;
  process.stdout.write(
    flags.json ? printableJson({ holds, proofs }, 2) : [...proofs.map(describe), summary, ''].join('\n'),
  );
}

function describe(proof: CheckedProof): string {
  const name = `Proof ${quoted(proof.id.slice(0, 12))}`;
  if (!proof.holds) return `${name} fails: ${printable(proof.reason)}.`;
  const offence = proof.type === 'equivocation' ? 'signed two different payloads for' : 'forwarded a forgery in';
  return `${name} holds: agent ${quoted(proof.key.sender)} ${offence} ${describeKey(proof.key)}.`;
}
