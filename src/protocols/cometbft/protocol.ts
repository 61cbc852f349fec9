import type { Protocol } from '../protocol.js';
import { cometbftDecoder } from './decoder.js';
import { reviewGaps } from './gaps.js';
import { powerAtOffences, readCometbftRoster } from './roster.js';
import { signedBytes, verifyZip215 } from './signing.js';

export const cometbftProtocol: Protocol = {
  name: 'cometbft/1',
  signedBytes,
  verifySignature: verifyZip215,
  readRoster: readCometbftRoster,
  decoder: cometbftDecoder,
  review: reviewGaps,
  power: powerAtOffences,
};
