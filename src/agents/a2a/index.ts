export { type InterceptorOptions, signingExecutor, signingInterceptor } from './adapter.js';
export { type Envelope, envelopeOf } from './envelope.js';
export { choosePlan, type Decision, type MissingAnswer, type Question } from './panel.js';
