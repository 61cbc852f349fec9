export { createKeyFiles, type KeyFileOptions } from './key-files.js';
export { programAgent } from './program.js';
export { Recorder, type RecorderOptions } from './recorder.js';
export { writeTrace } from './trace-file.js';
