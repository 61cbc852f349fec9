"""The validator of validator.mjs, in Python. Run it with byzaudit.py on PYTHONPATH."""

import collections
import uuid

import byzaudit

NAMES = ["a", "b", "c", "d"]
QUORUM = 3
TIMEOUT_MS = 300
NOTHING = object()


def draft_block(_round):
    """Stands for something that cannot be repeated, such as a model call."""
    return f"block {uuid.uuid4().hex[:8]}"


def reaching(payloads, count):
    """The block, or None for nil, that `count` senders have named."""
    return next((block for block, n in collections.Counter(payloads.values()).items() if n >= count), NOTHING)


class Validator:
    def __init__(self):
        self.heard = collections.defaultdict(dict)
        self.round, self.phase, self.locked, self.sends = 0, "proposal", None, []

    def start(self, context):
        self.start_round(0, context)
        return self.finish(context, False)

    def step(self, mail, context):
        if "timer" not in mail:
            self.heard[mail["kind"], int(mail["slot"])].setdefault(mail["sender"], mail["payload"])
        return self.finish(context, "timer" in mail)

    def finish(self, context, has_timed_out):
        while self.advance(context, has_timed_out):
            has_timed_out = False
        sends, self.sends = self.sends, []
        return sends

    def advance(self, context, has_timed_out):
        heard = self.heard[self.phase, self.round]
        block = heard.get(self.proposer(), NOTHING) if self.phase == "proposal" else reaching(heard, QUORUM)
        # Of two validators that have decided, one is honest.
        decided = reaching(self.heard["decision", 0], 2)
        if self.phase == "decided" or (block is NOTHING and decided is NOTHING and not has_timed_out):
            return False
        block = None if block is NOTHING else block
        if decided is not NOTHING or (self.phase == "precommit" and block):
            self.phase = "decided"
            context.clear_timer("phase")
            self.sends.append({"kind": "decision", "slot": 0, "payload": block if decided is NOTHING else decided})
        elif self.phase == "proposal":
            self.vote("prevote", self.locked or block, context)
        elif self.phase == "precommit":
            self.start_round(self.round + 1, context)
        else:
            self.locked = block or self.locked
            self.vote("precommit", block, context)
        return True

    def proposer(self):
        return NAMES[self.round % len(NAMES)]

    def start_round(self, number, context):
        self.round = number
        self.enter("proposal", context)
        if self.proposer() == context.agent:
            self.send("proposal", self.locked or context.effect("draft", number, draft_block), context)

    def vote(self, kind, block, context):
        self.send(kind, block, context)
        self.enter(kind, context)

    def enter(self, phase, context):
        self.phase = phase
        context.set_timer("phase", TIMEOUT_MS * (self.round + 1))

    def send(self, kind, payload, context):
        self.heard[kind, self.round][context.agent] = payload
        self.sends.append({"kind": kind, "slot": self.round, "payload": payload})


if __name__ == "__main__":
    byzaudit.serve(Validator())
