import { FRAMINGS, lineOf } from '../../src/io/lines/index.js';
import { sourceOfBytes } from '../../src/io/source.js';

const TIME = '2026-01-02T03:04:05.678901234Z';

/** One line of each collector. */
export const WRAPPERS = {
  docker: (text, stream, isLast) =>
    JSON.stringify({ log: isLast ? `${text}\n` : text, stream, time: TIME }).replaceAll('<', '\\u003c'),
  cri: (text, stream, isLast) => `${TIME} ${stream} ${isLast ? 'F' : 'P'} ${text}`,
  journald: (text, stream, isLast) =>
    JSON.stringify({
      __CURSOR: 's=1',
      _PID: '7',
      MESSAGE: text,
      _STREAM_ID: stream,
      _LINE_BREAK: isLast ? undefined : 'line-max',
    }),
};

/** A sink, and what it was given that is not blank. */
export function collected(lineFor) {
  const found = [];
  const lines = (batch) => {
    for (const [index, text] of Buffer.from(batch.bytes).toString().split('\n').slice(0, -1).entries()) {
      if (text.trim()) found.push({ line: lineFor(batch, index), text: text.trim() });
    }
  };
  return { found, sink: { lines, reject: (line, cause) => found.push({ line, cause }) } };
}

/** Reads as threads do: each span guesses where to begin, and is read again if that was wrong. */
export function inSpans(text, format, spanBytes, options = { maxBytes: 2 ** 20 }) {
  const source = sourceOfBytes('', Buffer.from(text));
  const all = [];
  for (let start = 0, firstLine = 1, resume = null; start < source.size; start += spanBytes) {
    const attempt = (more) => {
      const { found, sink } = collected(lineOf);
      const span = { start, end: Math.min(start + spanBytes, source.size), ...more };
      return { found, ...FRAMINGS[format](source, span, sink, options) };
    };
    let result = attempt();
    if (resume && JSON.stringify(result.began) !== JSON.stringify(resume)) result = attempt({ resume });
    all.push(...result.found.map((one) => ({ ...one, line: one.line + firstLine })));
    firstLine += result.lines;
    resume = result.next;
  }
  return all;
}
