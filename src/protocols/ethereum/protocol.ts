import type { Indexer } from '../indexer.js';
import type { Protocol } from '../protocol.js';
import { archiving } from './archiving.js';
import { loadLibraries } from './libraries.js';
import {
  type BeaconMessage,
  type BeaconObject,
  messageOf,
  readRecord,
  SLASHING_RULES,
  signingRootOf,
  slashingOf,
} from './messages.js';
import { beaconRoster, readRoster, scanRoster, stakeOf } from './roster.js';
import { scan } from './scan.js';
import { authenticate } from './signatures.js';
import type { Part } from './tables.js';
import { VoteIndex } from './vote-index.js';

const index: Indexer<Part, BeaconObject, VoteIndex> = {
  seconds: { perByte: 1e-9, perSignature: 500e-6 },
  scan,
  join: (parts, context) => new VoteIndex(parts, context),
  read: (object, { roster }) => messageOf(object, roster && beaconRoster(roster).chain),
  readRecord: (record, roster) => readRecord(record, beaconRoster(roster).chain),
  authenticate: (messages, roster) => authenticate(messages as BeaconMessage[], roster && beaconRoster(roster)),
  archiving,
};

export const ethereumProtocol: Protocol = {
  name: 'ethereum/1',
  signedBytes: signingRootOf,
  prepare: loadLibraries,
  readRoster,
  scanRoster,
  rules: SLASHING_RULES,
  index,
  power: stakeOf,
  exportProof: (_, messages) => slashingOf(messages),
};
