// Reads the columns of a row group into cells: the common types by a kernel, and the rest by the library.
import type { SchemaElement, SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import type { ColumnJoiner } from '../../kernels/column-joiner.js';
import { PageDecoder, type PageType } from '../../kernels/page-decoder.js';
import type { ParquetGroup } from '../parquet.js';
import type { Column } from './columns.js';
import { EXACT_PARSERS, jsonOf, textOf } from './parquet-values.js';

/** A column, or a member of a struct, which a dotted name reaches. */
export interface Node {
  heading: string;
  tree: SchemaTree;
  /** How many of it and the structs around it may be null. */
  definedLevel: number;
}

export function nodesOf(trees: SchemaTree[], outerLevel = 0): Node[] {
  return trees.flatMap((tree) => {
    const { repetition_type, converted_type, logical_type } = tree.element;
    const definedLevel = outerLevel + Number(repetition_type !== 'REQUIRED');
    const isStruct = repetition_type !== 'REPEATED' && !converted_type && !logical_type;
    return [
      { heading: tree.path.join('.'), tree, definedLevel },
      ...(isStruct ? nodesOf(tree.children, definedLevel) : []),
    ];
  });
}

/** The type of a leaf that needs no conversion: text, a signed integer or a truth value. */
function pageTypeOf({
  type,
  repetition_type,
  converted_type,
  logical_type: logical,
}: SchemaElement): PageType | undefined {
  if (repetition_type === 'REPEATED') return undefined;
  if (type === 'BYTE_ARRAY') return converted_type === 'UTF8' || logical?.type === 'STRING' ? type : undefined;
  const isSigned = logical ? logical.type === 'INTEGER' && logical.isSigned : /^INT_/.test(converted_type ?? 'INT_');
  return isSigned && (type === 'INT32' || type === 'INT64' || type === 'BOOLEAN') ? type : undefined;
}

export class GroupCells {
  /** Why each row that cannot be used cannot, by its place in the group. */
  readonly causes = new Map<number, string>();
  readonly #unreadable = new Map<number, string>();

  constructor(
    readonly group: ParquetGroup,
    readonly joiner: ColumnJoiner,
  ) {
    joiner.start(group.rowCount);
  }

  async read(index: number, column: Column, { tree, definedLevel }: Node): Promise<void> {
    const { joiner } = this;
    const type = pageTypeOf(tree.element);
    const decoder = type && new PageDecoder(joiner, index, type, definedLevel);
    if (!decoder || !(await this.group.pages(tree.path, definedLevel > 0, (page) => decoder.add(page)))) {
      await this.#readValues(index, column, tree);
    }
    if (joiner.hasTooLong)
      this.#unreadable.set(joiner.tooLong, `longer than the limit of ${joiner.maxCellBytes / 2 ** 20} MiB`);
    if (this.#unreadable.size === 0) return;
    for (const [row, cell] of joiner.cellsOf(index).entries()) {
      const cause = this.#unreadable.get(cell);
      if (cause !== undefined) this.causes.set(row, `in "${column.heading}": ${cause}`);
    }
  }

  async #readValues(index: number, column: Column, { path, element }: SchemaTree): Promise<void> {
    const [outer, ...inner] = path;
    const cells = new Uint32Array(this.group.rowCount);
    const isJson = element.converted_type === 'JSON';
    let [row, previous, cell]: [number, unknown, number] = [0, null, 0];
    for (const piece of await this.group.values(outer, { parsers: EXACT_PARSERS, utf8: false })) {
      for (let at = 0; at < piece.length; at++) {
        const value = inner.reduce((struct, name) => (struct as Record<string, unknown>)?.[name], piece[at]);
        if (value !== previous) cell = this.#add(value, index, column, isJson);
        cells[row++] = cell;
        previous = value;
      }
    }
    this.joiner.cellsOf(index).set(cells);
  }

  #add(value: unknown, index: number, { field, role }: Column, isJson: boolean): number {
    const { joiner } = this;
    const text = isJson ? undefined : textOf(value, String(field));
    if (text !== undefined) return joiner.addText(text, index);
    // pandas marks a missing number so.
    if (Number.isNaN(value) && role !== 'payload') return 0;
    try {
      return joiner.addJson(jsonOf(value, ''));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const cell = joiner.addJson('null');
      this.#unreadable.set(cell, error.message);
      return cell;
    }
  }
}
