// The sorts of file that the commands write.
import type { OutputSort } from '../system/outputs.js';

const jsonOutput = (name: string, format: string): OutputSort => ({
  name,
  start: new RegExp(`^\\s*\\{\\s*"format":\\s*"${format}"`),
});

export const PAGE_OUTPUT: OutputSort = { name: 'a page of byzaudit', start: /^<!doctype html>.*<title>byzaudit /s };
export const PROOFS_OUTPUT: OutputSort = jsonOutput('a file of proofs', 'byzaudit/proofs');
export const PROFILE_OUTPUT: OutputSort = jsonOutput('a profile', 'byzaudit-profile');
export const SNAPSHOT_OUTPUT: OutputSort = jsonOutput('a snapshot', 'byzaudit-guard-snapshot');
