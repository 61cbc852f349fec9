// The scanner of rounds against a general reader that shares no code with it.
import assert from 'node:assert/strict';
import { REPEATED, RoundScanner } from '../../../src/kernels/round-scanner.js';
import { mutateText } from '../mutate.js';

const scanner = new RoundScanner(64);
const TOKEN = /"(?:[^"\\]|\\.)*"(?:[ \t\r]*:)?|-?Infinity|NaN|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/gs;
const LONG = '\u0001long';

function number(random) {
  const value = (random.uniform() - 0.5) * 10 ** random.pick([0, 0, 3, -6, random.below(640) - 330]);
  if (random.chance(0.1)) return random.pick(['NaN', 'Infinity', '-Infinity', 'null', '-0', '12345678901234567890']);
  return random.chance(0.6)
    ? String(value)
    : random.chance(0.5)
      ? value.toFixed(random.below(25))
      : `${random.below(99)}`;
}

function value(random, depth) {
  const several = (make) => Array.from({ length: random.below(4) }, make).join(random.pick([',', ', ']));
  const kind = random.below(depth > 2 ? 3 : 5);
  if (kind === 0) return number(random);
  if (kind === 1) return random.pick(['"A1"', '"[1,2]"', '"a\\":\\\\"', '"NaN"', 'true', 'false']);
  if (kind === 2 && random.chance(0.3)) return `{"0":${number(random)}, "1" : ${number(random)}}`;
  if (kind === 2) return `[${several(() => number(random))}]`;
  if (kind === 3) return `[${several(() => value(random, depth + 1))}]`;
  return `{${several(() => `"${random.pick(['a', 'b', '\\u0061', '__proto__', '0', '1'])}":${value(random, depth + 1)}`)}}`;
}

/** The value that the scanner should give, or undefined where it should give none. */
function generalReading(line) {
  let names = 0;
  const respelled = line.replace(TOKEN, (token) => {
    // Each name keeps its place and its spelling, so that repeats and the names of a typed array show.
    if (token.endsWith(':')) return `"${names++} ${/^"\d+"/.test(token) ? '#' : '_'}${token.slice(1)}`;
    if (token === 'NaN') return 'null';
    if (token.endsWith('Infinity')) return ` ${token.replace('Infinity', '1e999')} `;
    return token.length >= 16 && /^-?[1-9]\d*$/.test(token) ? ` {${JSON.stringify(LONG)}:"${token}"} ` : token;
  });
  const isNumber = (item) => item === null || typeof item === 'number' || item[LONG];
  const convert = (item) => {
    if (typeof item !== 'object' || item === null) return item;
    if (item[LONG]) return item[LONG];
    if (!Array.isArray(item)) {
      const fields = Object.entries(item).map(([name, inner]) => [name.replace(/^\d+ /, ''), inner]);
      if (fields.length > 0 && fields.every(([name, inner], index) => name === `#${index}` && isNumber(inner))) {
        return convert(fields.map(([, inner]) => inner));
      }
      const isRepeated = (name) => fields.filter(([other]) => other.slice(1) === name.slice(1)).length > 1;
      return Object.fromEntries(
        fields.map(([name, inner]) => [name.slice(1), isRepeated(name) ? REPEATED : convert(inner)]),
      );
    }
    if (item.length === 0 || !item.every(isNumber)) return item.map(convert);
    return Float64Array.from(item, (inner) => Number(convert(inner) ?? Number.NaN));
  };
  return attempt(() => convert(JSON.parse(respelled)), 'SyntaxError');
}

function attempt(read, refusal) {
  // Most of a refusal's cost is its stack trace.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return read();
  } catch (error) {
    if (error.name !== refusal) throw error;
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export default {
  share: 1,
  generate(random) {
    const line = random.chance(0.3)
      ? `{"round":${number(random)},"proposal":[${number(random)},${number(random)}],"x":${value(random, 1)}}`
      : value(random, 0);
    return (random.chance(0.6) ? mutateText(random, line) : line).toWellFormed();
  },
  check(line) {
    scanner.load(Buffer.from(`${line}\n7`));
    const scanned = attempt(() => scanner.nextLine(), 'InputError');
    assert.deepEqual(scanned, generalReading(line));
    assert.equal(scanner.nextLine(), 7);
    return scanned !== undefined;
  },
};
