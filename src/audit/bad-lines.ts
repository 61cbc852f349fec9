// Lists the lines that could not be used, and those that carry a bad signature.
import { ENTRY_WORDS, identityOf, positionOf, shortIdentityOf } from '../kernels/entry.js';
import { type Location, locate } from './chunk.js';
import { byLocation, type FoundBadSignature } from './findings.js';
import { firstItems } from './listing.js';
import { scanChunk } from './map.js';
import type { BadSignature, Place, RejectedLine } from './report.js';
import { rejectionAt } from './reread.js';
import { type AuditedTrace, type ScannedChunk, type Session, sum } from './trace.js';

export function placeOf({ files }: Session, { file, line }: Location): Place {
  return { file: files[file].name, line: files[file].originalLines?.[line - 1] ?? line };
}

export function listRejected(session: Session, chunks: ScannedChunk[]): RejectedLine[] {
  const listed: RejectedLine[] = [];
  for (const { chunk, rejections } of chunks) {
    for (let at = 0; at < rejections.length && listed.length < session.job.maxListed; at += 2) {
      const location = locate(chunk, { offset: rejections[at], line: rejections[at + 1], forwards: 0 });
      const file = session.files[chunk.file];
      const cause = file.causes?.get(location.position) ?? rejectionAt(session, file, location);
      listed.push({ ...placeOf(session, location), cause });
    }
  }
  return listed;
}

export function listBadSignatures(session: Session, { chunks, findings }: AuditedTrace, limit: number): BadSignature[] {
  const first = firstItems(findings.badSignatures, byLocation, limit);
  const lines = first.every(({ copies }) => copies === 1) ? first : findCopies(session, chunks, first, limit);
  return lines.map(({ claimedSender, reason, location }) => ({ claimedSender, ...placeOf(session, location), reason }));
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
  const { file, position } = first[0].location;
  const lines: FoundBadSignature[] = [];
  for (const { chunk } of chunks) {
    if (lines.length === wanted) break;
    if (chunk.file < file || (chunk.file === file && chunk.end <= position)) continue;
    const { entries } = scanChunk(session, chunk, { mergeCopies: false, events: false }).partition(1);
    const words = new Uint32Array(entries.buffer, entries.byteOffset, entries.length / 4);
    for (let entry = 0; entry < words.length && lines.length < wanted; entry += ENTRY_WORDS) {
      const bad = shortIdentities.has(shortIdentityOf(words, entry)) && byIdentity.get(identityOf(words, entry));
      if (bad) lines.push({ ...bad, location: locate(chunk, positionOf(words, entry)) });
    }
  }
  return lines;
}
