// Opens what the user named as logs that any thread can read at any position.

import type { Note } from '../audit/report.js';
import type { Input, LogFile } from '../audit/storage.js';
import { InputError } from '../errors.js';
import { missingField } from '../io/columns.js';
import { describeLeftOut, type ListedFile, listInput, nameOf } from '../io/folder.js';
import { checksSignatures } from '../io/layout.js';
import { isLineFormat } from '../io/lines/index.js';
import { type OpenFile, openFile } from '../io/open.js';
import type { Spool } from '../io/spool.js';
import { describeFailure, whyUnreadable } from '../system/failure.js';
import type { OpenJob } from './audit-files.js';

const NOT_LOGS: Record<string, string | undefined> = {
  npy: 'a NumPy array, which is for "byzaudit guard"',
  npz: 'a zip archive or a workbook; unpack it, or save it as CSV',
};

export class LogOpener {
  readonly notes: Note[] = [];
  readonly #opened: (Pick<OpenFile, 'hasGrown'> & Pick<LogFile, 'name' | 'size'>)[] = [];

  constructor(
    readonly settings: OpenJob,
    readonly spool: Spool,
  ) {}

  async open(paths: string[]): Promise<Input[]> {
    const inputs: Input[] = [];
    for (const path of paths) {
      const listing = listInput(path, { exclude: this.settings.exclude });
      const text = describeLeftOut(listing);
      if (text) this.notes.push({ code: 'files-skipped', text, files: listing.leftOut });
      const files: LogFile[] = [];
      for (const listed of listing.files) files.push(await this.#open(listed, listing.isFolder));
      inputs.push({ name: listing.name, isFolder: listing.isFolder, files });
    }
    return inputs;
  }

  /** Of the files in the order in which they were opened. Throws for one that changed in another way. */
  hasGrown(file: number): boolean {
    return this.#opened[file].hasGrown();
  }

  /** Also throws if a file is no longer what was audited. */
  notesOnGrowth(): Note[] {
    return this.#opened
      .filter(({ hasGrown }) => hasGrown())
      .map(({ name, size }) => ({
        code: 'file-grew',
        text: `${name} grew while it was being audited. It was read as it stood when it was opened: ${size} bytes.`,
      }));
  }

  /** A file of which nothing can be read is one rejected line, so that what other files prove stands. */
  async #open({ path, fields, failure }: ListedFile, isInFolder: boolean): Promise<LogFile> {
    const { job, reader: format, unwrap } = this.settings;
    const { layout } = job;
    const name = nameOf(path);
    const unreadable = (damage: string): LogFile => {
      this.#opened.push({ name, size: 0, hasGrown: () => false });
      return { name, source: { bytes: new Uint8Array() }, size: 0, damage };
    };
    if (failure) return unreadable(failure);
    let file: OpenFile;
    try {
      const isHeader = (keys: string[]): boolean => !missingField(keys, layout, fields);
      file = await openFile(path, { format, isHeader, unwrap, maxDecompressed: layout.maxDecompressed }, this.spool);
      file.close();
    } catch (error) {
      if (error instanceof InputError && !error.cause) return unreadable(error.message);
      if (!isInFolder || error instanceof InputError) throw describeFailure(error, `cannot read ${name}`);
      return unreadable(whyUnreadable(error));
    }

    const { source, stored, damage, hasGrown } = file;
    if (NOT_LOGS[file.format]) return unreadable(`expected a log, got ${NOT_LOGS[file.format]}`);
    if (layout.selection.records && !isLineFormat(file.format))
      return unreadable('--records is for JSON, and this is a table');
    if (file.isCorrupt && !checksSignatures(layout)) {
      return unreadable(`${damage}; without a roster nothing tells which records were altered, so none is used`);
    }
    this.#opened.push({ name, size: source.size, hasGrown });
    // Unlike JSON, a row that was cut may look whole.
    const isGrowing = damage !== undefined && file.format === 'csv';
    return { name, source: stored, size: source.size, format: file.format, fields, damage, isGrowing };
  }
}
