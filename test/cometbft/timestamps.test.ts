import fc from 'fast-check';
import { expect, it } from 'vitest';
import { normalTimestamp, readTimestamp } from '../../src/protocols/cometbft/fields.js';

const digits = (...values) => fc.constantFrom(...values).map((value) => String(value).padStart(2, '0'));

function attempt(read) {
  try {
    return read();
  } catch (error) {
    return error.message;
  }
}

it('takes a timestamp for normal only if it is a real instant, spelled as it would be written', () => {
  const parts = fc.tuple(
    fc.constantFrom('0000', '0001', '2023', '2024', '2100'),
    digits(...Array(14).keys()),
    digits(0, 1, 28, 29, 30, 31, 32),
    digits(0, 23, 24),
    digits(0, 59, 60),
    digits(0, 59, 60),
    fc.constantFrom('', '.', '.0', '.10', '.1', '.123456789', '.1234567891'),
  );
  fc.assert(
    fc.property(parts, ([year, month, day, hour, minute, second, fraction]) => {
      const local = `${year}-${month}-${day}T${hour}:${minute}:${second}${fraction}`;
      expect(attempt(() => normalTimestamp(`${local}Z`))).toBe(
        attempt(() => readTimestamp(`${local}Z`) && normalTimestamp(`${local}+00:00`)),
      );
    }),
    { numRuns: 5000 },
  );
});
