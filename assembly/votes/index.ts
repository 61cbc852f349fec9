export { setLists } from './lists';
export { outline, summary } from './outline';
export { selectByBits, sweep } from './sweep';
