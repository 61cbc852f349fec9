// Rewrites a log as JSON Lines. Only the readers that it needs are loaded.
import type { LogFile } from '../../audit/storage.js';
import { type Content, Corruption, Damage, expansionLimit, HEAD_BYTES, type Pieces, peek } from '../content.js';
import { bytesAt, chunksOf, type Source } from '../source.js';
import { checksSignatures, type LogFormat, type Opening } from './opening.js';
import { adviceOn, formatOf, wrappingOf } from './sniff.js';
import { type ReaderFactory, Transcript, unreadableLog } from './transcript.js';

/** A broadcast logged once for each of a hundred recipients shrinks about 60 times. gzip can reach 1,000. */
const MAX_EXPANSION = 250;

/** Undefined if the file is JSON Lines after all, and can be scanned in place. */
export async function convertFile(source: Source, opening: Opening): Promise<LogFile | undefined> {
  const head = bytesAt(source, 0, HEAD_BYTES);
  const tail = source.size > HEAD_BYTES ? bytesAt(source, source.size - HEAD_BYTES, HEAD_BYTES) : undefined;
  const content = { name: source.name, head, tail, pieces: piecesOf(source, opening) };
  const unwrapped = await unwrap(content, opening);
  return unwrapped === content ? convert(content, opening, source) : convertOrCopy(unwrapped, opening);
}

function* piecesOf(source: Source, { onProgress }: Opening): Generator<Uint8Array> {
  let done = 0;
  for (const piece of chunksOf(source)) {
    yield piece;
    done += piece.length;
    onProgress?.({ label: 'Reading', unit: 'bytes', done, total: source.size });
  }
}

export async function convertStream(name: string, stream: Pieces, opening: Opening): Promise<LogFile> {
  return convertOrCopy(await unwrap(await peek(name, stream), opening), opening);
}

async function unwrap(wrapped: Content, opening: Opening): Promise<Content> {
  let content = wrapped;
  if (wrappingOf(content) === 'gzip') {
    const limitAfter = (bytes: number): number => expansionLimit(opening.maxDecompressed, MAX_EXPANSION * bytes);
    content = await peek(content.name, (await import('../inflate.js')).inflate(content.pieces, 'gzip', limitAfter));
  }
  const encoding = wrappingOf(content);
  if (encoding === undefined || encoding === 'gzip') return content;
  return peek(content.name, (await import('../utf16.js')).fromUtf16(content.pieces, encoding === 'utf-16be'));
}

async function convertOrCopy(content: Content, opening: Opening): Promise<LogFile> {
  const copier: ReaderFactory = (transcript) => ({ push: (bytes) => transcript.write(bytes), end() {} });
  return (await convert(content, opening)) ?? transcribe(content, copier, opening);
}

async function convert(content: Content, opening: Opening, source?: Source): Promise<LogFile | undefined> {
  const advice = adviceOn(content);
  if (advice) {
    // Taking one piece and leaving lets go of the stream.
    for await (const _ of content.pieces) break;
    return unreadableLog(content.name, `expected a log, got ${advice}`, opening);
  }
  const { decoder } = opening;
  if (decoder) {
    const { decodingReader } = await import('./decoded.js');
    return transcribe(content, (transcript) => decodingReader(transcript, decoder), opening);
  }
  const format = opening.format ?? formatOf(content);
  if (format === 'parquet') return (await import('./parquet.js')).convertParquet(source ?? content, opening);
  const createReader = await readerFor(format, content, opening);
  return createReader && transcribe(content, createReader, opening);
}

async function readerFor(
  format: LogFormat | undefined,
  content: Content,
  opening: Opening,
): Promise<ReaderFactory | undefined> {
  if (format === 'jsonl') return undefined;
  if (format === 'json') return (await import('./json-documents.js')).jsonReader;
  return (await import('./csv.js')).csvReaderFor(content.head, format !== undefined, opening);
}

async function transcribe({ name, pieces }: Content, createReader: ReaderFactory, opening: Opening): Promise<LogFile> {
  const transcript = new Transcript(name, opening);
  const reader = createReader(transcript);
  try {
    for await (const piece of pieces) reader.push(piece);
    reader.end(false);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    if (error instanceof Corruption && !checksSignatures(opening.layout)) {
      const reason = 'without a roster nothing tells which records were altered, so none is used';
      return unreadableLog(name, `${error.message}; ${reason}`, opening);
    }
    reader.end(true);
    transcript.rejectRest(error.message);
  }
  return transcript.finish();
}
