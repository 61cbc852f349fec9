import type { Json, JsonObject } from './json.js';

export interface RecordSink {
  /** A record under our own field names, or its JSON text. `origin`, an object of the document, gives its line. */
  record(record: JsonObject | string, origin?: JsonObject): void;
  reject(cause: string, origin?: JsonObject): void;
}

/** Finds the records in a protocol's own documents. It keeps nothing from one document to the next. */
export interface Decoder {
  decode(document: Json, sink: RecordSink): void;
  /** Whether a line that is no JSON belongs in such files, and holds no record. */
  ignores?(text: string): boolean;
}
