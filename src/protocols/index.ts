export type { FieldMap } from '../io/fields.js';
export type { Json, JsonObject } from '../io/json.js';
export type { Evidence } from './authenticate.js';
export type { LogRecord, Message, MessageKey } from './message.js';
export type { RosterJson } from './native/roster.js';
export type { Protocol, Rule, SignedBytes } from './protocol.js';
