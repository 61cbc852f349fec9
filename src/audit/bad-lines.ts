// Lists the lines that could not be used, and those that carry a bad signature.
import { sum } from '../system/sum.js';
import { chunkIndexOf, placeOf } from './chunk.js';
import { byLocation, type FoundBadSignature } from './findings.js';
import { firstItems } from './listing.js';
import { scanChunk } from './map.js';
import type { BadSignature, RejectedLine } from './report.js';
import { locationsIn } from './reread.js';
import type { AuditedTrace, ScannedChunk, Session } from './trace.js';

export function listRejected(session: Session, chunks: ScannedChunk[]): RejectedLine[] {
  const listed: RejectedLine[] = [];
  for (const { chunk, counts, rejections } of chunks) {
    const maxRejections = Math.min(counts.rejected, session.job.maxListed - listed.length);
    const options = { mergeCopies: true, events: false, maxRejections };
    const explained =
      rejections.length < maxRejections ? scanChunk(session, chunk, options).writer.rejections() : rejections;
    for (const { line, cause } of explained.slice(0, maxRejections)) {
      listed.push({ ...placeOf(session, { file: chunk.file, line: chunk.firstLine + line }), cause });
    }
  }
  return listed;
}

export function listBadSignatures(session: Session, traces: AuditedTrace[]): BadSignature[] {
  const listed: BadSignature[] = [];
  for (const { chunks, findings } of traces) {
    const limit = session.job.maxListed - listed.length;
    const first = firstItems(findings.badSignatures, byLocation, limit);
    const lines = first.every(({ copies }) => copies === 1) ? first : findCopies(session, chunks, first, limit);
    for (const { claimedSender, reason, location } of lines) {
      listed.push({ claimedSender, ...placeOf(session, location), reason });
    }
  }
  return listed;
}

/** An entry points at the first of its copies only, so the others are found by scanning on from there. */
function findCopies(
  session: Session,
  chunks: ScannedChunk[],
  first: FoundBadSignature[],
  limit: number,
): FoundBadSignature[] {
  const byIdentity = new Map(first.map((bad) => [bad.identity, bad]));
  const shortIdentities = new Set(first.map(({ identity }) => Number(BigInt.asIntN(32, identity))));
  const wanted = Math.min(limit, sum(first.map(({ copies }) => copies)));
  const { location } = first[0];
  const lines: FoundBadSignature[] = [];
  for (const { chunk } of chunks) {
    if (lines.length === wanted) break;
    if (chunk.file < location.file || (chunk.file === location.file && chunk.index < chunkIndexOf(location))) continue;
    for (const copy of locationsIn(session, chunk, (shortIdentity) => shortIdentities.has(shortIdentity))) {
      const bad = byIdentity.get(copy.identity);
      if (bad && lines.length < wanted) lines.push({ ...bad, location: copy.location });
    }
  }
  return lines;
}
