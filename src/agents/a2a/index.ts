export { type InterceptorOptions, signingInterceptor } from './client.js';
export { type Envelope, envelopeOf } from './envelope.js';
export { signingExecutor } from './server.js';
