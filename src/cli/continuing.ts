// The flags of audits that go on.
import { type Command, InvalidArgumentError, Option } from 'commander';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export interface ContinuingFlags {
  state?: string;
  retain?: number;
  follow?: boolean;
  metrics?: number;
}

export function addContinuingOptions(command: Command): Command {
  const local = (flags: string, description: string): Option =>
    new Option(flags, description).conflicts(['replay', 'each', 'queue', 'store']);
  return command
    .addOption(local('--state <folder>', 'remember messages from one audit to the next, and tell each offence once'))
    .addOption(
      local('--retain <time>', 'how long to remember a message, as 36h or 30d (default: for ever)').argParser(duration),
    )
    .addOption(
      local(
        '--follow',
        'read on as files grow and rotate, or until a pipe ends, and tell each offence at once',
      ).conflicts('html'),
    )
    .option('--metrics <port>', 'with --follow, serve Prometheus counters on this port of 127.0.0.1', port);
}

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('Expected a port from 0 to 65535.');
}

/** In milliseconds. */
function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(s|m|h|d|w)$/.exec(text) ?? [];
  if (Number(amount) > 0) return 1000 * Number(amount) * UNIT_SECONDS[unit];
  throw new InvalidArgumentError('Expected a time such as 90s, 45m, 36h, 30d or 2w.');
}

/** Says whether standard output has taken all of it. */
export async function print(pieces: Iterable<string>): Promise<boolean> {
  for (const piece of pieces) process.stdout.write(piece);
  return new Promise((resolve) => process.stdout.write('', (error) => resolve(!error)));
}
