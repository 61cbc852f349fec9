export type DecimalMark = '.' | ',';

const PLAIN = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** One or a thousand, depending on who wrote it. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const SPELLINGS: Record<DecimalMark, RegExp> = {
  '.': /^[+-]?(\d*|[1-9]\d{0,2}((,\d\d)*,\d{3}|([,\s'’]\d{3})+))(\.\d*)?(e[+-]?\d+)?$/i,
  ',': /^[+-]?(\d*|[1-9]\d{0,2}([.\s'’]\d{3})+)(,\d*)?(e[+-]?\d+)?$/i,
};
const MISSING = /^([+-]?nan|na|#?n\/a|<na>|null|none|\\n|)$/i;
const INFINITE = /^[+-]?(inf|infinity|∞)$/i;

/** Whether a cell holds one of the usual ways to write "no value". */
export function isMissing(cell: string): boolean {
  return MISSING.test(cell.trim());
}

function spelledWith(text: string, mark: DecimalMark): number | undefined {
  if (!SPELLINGS[mark].test(text)) return undefined;
  const value = Number(text.replace(mark === '.' ? /[,\s'’]/g : /[.\s'’]/g, '').replace(',', '.'));
  return Number.isNaN(value) ? undefined : value;
}

function tidy(cell: string): string {
  return cell.trim().replaceAll('\u2212', '-');
}

/** The decimal mark that most of the cells show, or else the one that goes with the delimiter, if nothing contradicts it. */
export function findDecimalMark(cells: string[], delimiter: string): DecimalMark | undefined {
  let commaLead = 0;
  const usual = delimiter === ';' ? ',' : '.';
  let isContradicted = false;
  for (const text of cells.map(tidy)) {
    commaLead += Number(spelledWith(text, ',') !== undefined) - Number(spelledWith(text, '.') !== undefined);
    isContradicted ||= AMBIGUOUS.test(text) && !text.includes(usual);
  }
  if (commaLead !== 0) return commaLead > 0 ? ',' : '.';
  return isContradicted ? undefined : usual;
}

/** Whether the cell is a number whose value depends on the decimal mark. */
export function isAmbiguous(cell: string): boolean {
  return AMBIGUOUS.test(tidy(cell));
}

/** A cell's number, NaN if it is missing, or undefined if it is text or needs a decimal mark that is not known. */
export function numberInCell(cell: string, mark: DecimalMark | undefined): number | undefined {
  if (mark === '.' && PLAIN.test(cell)) return Number(cell);
  const text = tidy(cell);
  if (MISSING.test(text)) return Number.NaN;
  if (INFINITE.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (AMBIGUOUS.test(text)) return mark && spelledWith(text, mark);
  return spelledWith(text, '.') ?? spelledWith(text, ',');
}
