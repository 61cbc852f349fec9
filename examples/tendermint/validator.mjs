// One height of a Tendermint-like protocol among four validators. In each round a proposer names a block, and the
// others prevote and then precommit for it, or for nil when they time out. validator.py is the same in Python.
export const NAMES = ['a', 'b', 'c', 'd'];
const QUORUM = 3;
const TIMEOUT_MS = 300;

/** `draftBlock` stands for something that cannot be repeated, such as a model call. */
export function createValidator(draftBlock) {
  const heard = new Map();
  let [round, phase, locked] = [0, 'proposal', null];
  let sends = [];

  /** The payload of each sender, of which only the first counts. */
  function messages(kind, slot) {
    const key = `${kind} ${slot}`;
    if (!heard.has(key)) heard.set(key, new Map());
    return heard.get(key);
  }

  function send(kind, payload, context) {
    messages(kind, round).set(context.agent, payload);
    sends.push({ kind, slot: round, payload });
  }

  function enter(next, context) {
    phase = next;
    context.setTimer('phase', TIMEOUT_MS * (round + 1));
  }

  function vote(kind, block, context) {
    send(kind, block, context);
    enter(kind, context);
  }

  async function startRound(next, context) {
    round = next;
    enter('proposal', context);
    if (NAMES[round % NAMES.length] !== context.agent) return;
    send('proposal', locked ?? (await context.effect('draft', round, draftBlock)), context);
  }

  /** The block, or null for nil, that has a quorum. Undefined if none has. */
  function winner(kind) {
    const votes = [...messages(kind, round).values()];
    return votes.find((block) => votes.filter((other) => other === block).length >= QUORUM);
  }

  function decide(block, context) {
    phase = 'decided';
    context.clearTimer('phase');
    sends.push({ kind: 'decision', slot: 0, payload: block });
  }

  /** Takes one step of the protocol if it can, and says whether it did. */
  async function advance(context, hasTimedOut) {
    const block = phase === 'proposal' ? messages(phase, round).get(NAMES[round % NAMES.length]) : winner(phase);
    // Of two validators that have decided, one is honest.
    const decisions = [...messages('decision', 0).values()];
    const decided = decisions.find((value, index) => decisions.indexOf(value) < index);
    if (phase === 'decided' || (block === undefined && !decided && !hasTimedOut)) return false;
    if (decided || (phase === 'precommit' && block)) decide(decided ?? block, context);
    else if (phase === 'proposal') vote('prevote', locked ?? block ?? null, context);
    else if (phase === 'precommit') await startRound(round + 1, context);
    else {
      locked = block ?? locked;
      vote('precommit', block ?? null, context);
    }
    return true;
  }

  async function finish(context, hasTimedOut) {
    for (let isFirst = true; await advance(context, hasTimedOut && isFirst); ) isFirst = false;
    const made = sends;
    sends = [];
    return made;
  }

  return {
    async start(context) {
      await startRound(0, context);
      return finish(context, false);
    },
    step(mail, context) {
      const known = mail.timer ? undefined : messages(mail.kind, mail.slot);
      if (known && !known.has(mail.sender)) known.set(mail.sender, mail.payload);
      return finish(context, mail.timer === 'phase');
    },
  };
}
