export { createKeyFiles, type KeyFileOptions } from './key-files.js';
export { Recorder, type RecorderOptions } from './recorder.js';
export { writeTrace } from './trace-file.js';
