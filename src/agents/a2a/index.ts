export { type InterceptorOptions, signingInterceptor } from './client.js';
export { type Envelope, envelopeOf } from './envelope.js';
export { choosePlan, type Decision, type MissingAnswer, type Question } from './panel.js';
export { signingExecutor } from './server.js';
