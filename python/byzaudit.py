"""Agents in Python for byzaudit. Copy this file beside your own; docs/programs.md describes it.

An agent has `step(mail, context)`, and may have `start(context)`. Both return what to send. `serve` runs it under
`byzaudit run` and `byzaudit replay`, and needs only the standard library. In production a `Recorder` is its context,
and signs, verifies and logs its messages with the package `cryptography`.
"""

import base64
import collections
import decimal
import hashlib
import json
import math
import os
import re
import secrets
import sys
import threading
import time

TIMER_KIND, EFFECT_KIND = "byzaudit/timer", "byzaudit/effect"
_RESERVED_KINDS = (TIMER_KIND, EFFECT_KIND, "byzaudit/receipt")
_MAX_LINE_BYTES = 16 * 2**20
_MAX_NESTING = 511
# OpenSSL accepts a signature that starts with the neutral point. The audit does not, so it would prove nothing.
_NEUTRAL_POINT = b"\x01" + bytes(31)


class EffectError(Exception):
    """An effect has failed. A replay raises it again, with the same text."""


class DoubleSignError(Exception):
    """Signing would have given one slot a second payload, which would convict the signer."""


class RefusedMessageError(Exception):
    """A message that must not be acted on. `code` is malformed, other-run, other-recipient or bad-signature."""

    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def canonical(value, depth=0):
    """The RFC 8785 form of a JSON value, in which an integer keeps all its digits."""
    if isinstance(value, float):
        return _number(value)
    if not isinstance(value, (dict, list, tuple)):
        return json.dumps(value, ensure_ascii=False)
    if depth == _MAX_NESTING:
        raise ValueError(f"nesting deeper than the limit of {_MAX_NESTING}")
    members = []
    if not isinstance(value, dict):
        for item in value:
            members.append(canonical(item, depth + 1))
        return "[" + ",".join(members) + "]"
    if not all(isinstance(name, str) for name in value):
        raise TypeError("the keys of a JSON object must be text")
    for name in sorted(value, key=lambda name: name.encode("utf-16-be")):
        members.append(canonical(name) + ":" + canonical(value[name], depth + 1))
    return "{" + ",".join(members) + "}"


def _number(value):
    """The shortest digits, laid out as ECMAScript does."""
    if not math.isfinite(value):
        raise ValueError(f"{value} has no RFC 8785 form")
    if value == 0:
        return "0"
    shortest = decimal.Context(prec=17).normalize(decimal.Decimal(repr(float(value))))
    return format(shortest, "f" if 1e-6 <= abs(value) < 1e21 else "e")


def _sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def _as_logged(value):
    """A value as it comes back from a log, so that a live agent sees what a replayed one will."""
    return json.loads(canonical(value))


def _well_formed(value):
    """Puts U+FFFD for each half of a character that was cut in two."""
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", canonical(value)))


def _attempt(perform, value):
    """The outcome of an effect, and its exception if it raised one."""
    try:
        return {"result": _well_formed(perform(value))}, None
    except Exception as cause:
        return {"error": _well_formed(f"{type(cause).__name__}: {cause}")}, cause


def _result_of(outcome, cause):
    if "error" in outcome:
        raise EffectError(outcome["error"]) from cause
    return outcome["result"]


class _ReplayContext:
    """The context under `serve`, which asks byzaudit."""

    def __init__(self, questions, answers):
        self.agent, self._timers, self._questions, self._answers = None, [], questions, answers

    def set_timer(self, name, ms):
        self._timers.append({name: ms})

    def clear_timer(self, name):
        self._timers.append({name: None})

    def effect(self, name, value, perform):
        outcome, cause = self._exchange({"effect": {"name": name, "input": _well_formed(value)}}), None
        if "perform" in outcome:
            outcome, cause = _attempt(perform, value)
            outcome = self._exchange(outcome)
        return _result_of(outcome, cause)

    def random(self):
        return self._exchange({"random": True})["result"]

    def _exchange(self, answer):
        if answer is not None:
            self._answers.write(json.dumps(answer, allow_nan=False).encode() + b"\n")
            self._answers.flush()
        line = self._questions.readline()
        if not line:
            sys.exit()
        return json.loads(line)


def serve(agent):
    """Answers byzaudit's events until they end. Whatever the agent prints goes to standard error."""
    context = _ReplayContext(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    step, answer = getattr(agent, "step", agent), None
    while True:
        event = context._exchange(answer)
        context._timers = []
        if "start" in event:
            context.agent = event["start"]["agent"]
            sends = agent.start(context) if hasattr(agent, "start") else None
        else:
            sends = step(event.get("mail", event), context)
        answer = {"send": sends or [], "timers": context._timers}


class Recorder:
    """Signs what one agent sends, checks what it receives, and logs both, with its timers, effects and draws.

    `on_timer(mail)` is called on a thread of its own while `lock` is held. Hold `lock` too while you receive and
    answer a message, so that the agent takes one thing at a time.
    """

    def __init__(self, agent, key_file, roster, log, run, journal=None, on_timer=None):
        from cryptography.hazmat.primitives import serialization
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        if not isinstance(roster, dict):
            with open(roster, encoding="utf-8-sig") as file:
                roster = json.load(file)
        self.agent, self.run, self.lock, self._on_timer = str(agent), str(run), threading.RLock(), on_timer
        self._direct_kinds = [str(kind) for kind in roster.get("directKinds", [])]
        self._reserved_kinds = [*_RESERVED_KINDS, *map(str, roster.get("relayKinds", []))]
        listed = {name: _public_keys(entry) for name, entry in roster["agents"].items()}
        self._keys = {name: [Ed25519PublicKey.from_public_bytes(key) for key in keys] for name, keys in listed.items()}
        with open(key_file, "rb") as file:
            self._key = serialization.load_pem_private_key(file.read(), password=None)
        own = self._key.public_key().public_bytes(serialization.Encoding.Raw, serialization.PublicFormat.Raw)
        if own not in listed.get(self.agent, []):
            raise ValueError(f"the key given for agent {self.agent!r} is not one that the roster lists for it")
        journal_name = _sha256(canonical([self.agent, self.run])) + ".v1"
        self._journal = _LineFile(os.path.join(journal or f"{key_file}.journal", journal_name))
        self._log = _LineFile(log)
        self._digests, self._timers, self._counts = {}, {}, collections.Counter()
        self._opened, self._seed = time.monotonic(), None

    def send(self, slot, payload, kind="", recipient=None):
        """The signed record to transmit. Raises DoubleSignError for a slot that was signed with another payload."""
        if kind in self._reserved_kinds:
            raise ValueError(f"kind {kind!r} is reserved")
        record = self._own(kind, slot, payload, recipient)
        with self.lock:
            self._remember(record)
            return self._write("send", self._signed(record))

    def receive(self, record):
        """The checked copy of a record, given as a dict or as JSON. A forgery is logged before it is refused."""
        try:
            record = self._read(json.loads(record) if isinstance(record, (str, bytes)) else record)
            statement = self._statement(record)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as cause:
            raise RefusedMessageError("malformed", f"expected a signed record: {cause!r}") from cause
        if record["kind"] in (TIMER_KIND, EFFECT_KIND):
            raise RefusedMessageError("malformed", "the message is its sender's own timer or effect")
        if record["run"] != self.run:
            raise RefusedMessageError("other-run", f"expected run {self.run!r}, got {record['run'][:80]!r}")
        if record["kind"] in self._direct_kinds and record["recipient"] != self.agent:
            raise RefusedMessageError("other-recipient", f"the message is for {record['recipient'][:80]!r}")
        self._write("receive", {**record, "recipient": self.agent})
        if not any(_verifies(key, record["signature"], statement) for key in self._keys.get(record["sender"], [])):
            raise RefusedMessageError("bad-signature", f"no valid signature of {record['sender'][:80]!r}")
        return record

    def set_timer(self, name, ms):
        if self._on_timer is None or not 0 <= ms < math.inf:
            raise ValueError("a timer needs the recorder's on_timer, and 0 or more milliseconds")

        def fire():
            with self.lock:
                if self._timers.get(name) is timer:
                    del self._timers[name]
                    self._write("receive", record)
                    self._on_timer({"timer": name})

        with self.lock:
            slot = canonical([str(name), self._count("timer", name), ms])
            record = self._signed(self._own(TIMER_KIND, slot, True, self.agent))
            self._write("send", {**record, "untilMs": math.ceil((time.monotonic() - self._opened) * 1000 + ms)})
            self.clear_timer(name)
            timer = self._timers[name] = threading.Timer(ms / 1000, fire)
            timer.start()

    def clear_timer(self, name):
        with self.lock:
            if name in self._timers:
                self._timers.pop(name).cancel()

    def effect(self, name, value, perform):
        """Calls `perform(value)` and logs its result, or its exception, which is raised as an EffectError."""
        digest = _sha256(canonical(_well_formed(value)))
        payload = {"name": str(name), "input": digest, "call": self._count("effect", name, digest)}
        outcome, cause = _attempt(perform, value)
        payload.update({"error": {"message": outcome["error"]}} if cause else outcome)
        self._write("send", self._signed(self._own(EFFECT_KIND, _sha256(canonical(payload)), payload, self.agent)))
        return _result_of(outcome, cause)

    def random(self):
        """A number in [0, 1). Whoever has the log can predict it."""
        with self.lock:
            self._seed = self._seed or self.effect("byzaudit/random", None, lambda _: secrets.token_hex(32))
            return int(_sha256(f"{self._seed}:{self._count('draw')}")[:13], 16) / 2**52

    def close(self):
        with self.lock:
            for name in list(self._timers):
                self.clear_timer(name)
            self._log.file.close()
            self._journal.file.close()

    def _count(self, *what):
        with self.lock:
            self._counts[what] += 1
            return self._counts[what]

    def _own(self, kind, slot, payload, recipient):
        return self._read(dict(run=self.run, kind=kind, sender=self.agent, slot=slot, recipient=recipient, payload=payload))

    def _read(self, fields):
        """A message's own fields and no others, so that a sender can plant nothing in the log."""
        record = {name: _text(fields.get(name) or "") for name in ("run", "kind")}
        record.update({name: _text(fields[name]) for name in ("sender", "slot")})
        if fields.get("recipient") not in (None, ""):
            record["recipient"] = _text(fields["recipient"])
        elif record["kind"] in self._direct_kinds:
            raise ValueError(f"the direct kind {record['kind']!r} needs a recipient")
        record.update(payload=_as_logged(fields["payload"]), signature=_text(fields.get("signature") or ""))
        if len(canonical(record).encode()) > _MAX_LINE_BYTES - 1024:
            raise ValueError(f"the message is too long for a line of a log, which has {_MAX_LINE_BYTES} bytes at most")
        return record

    def _key_of(self, record):
        recipient = record["recipient"] if record["kind"] in self._direct_kinds else None
        return [record["run"], record["kind"], record["sender"], record["slot"], recipient]

    def _statement(self, record):
        return canonical(["byzaudit/1", *self._key_of(record), _sha256(canonical(record["payload"]))]).encode()

    def _signed(self, record):
        return {**record, "signature": base64.b64encode(self._key.sign(self._statement(record))).decode()}

    def _remember(self, record):
        """The first entry for a slot stands, so restarts and other processes agree without a lock."""
        slot, digest = _sha256(canonical(self._key_of(record))), _sha256(canonical(record["payload"]))
        if slot not in self._digests:
            self._journal.append(f"{slot} {digest}")
            os.fsync(self._journal.file.fileno())
            for name, stored in re.findall(r"([0-9a-f]{64}) ([0-9a-f]{64})\n", self._journal.new_lines()):
                self._digests.setdefault(name, stored)
        if self._digests[slot] != digest:
            raise DoubleSignError(f"another payload was signed for kind {record['kind']!r}, slot {record['slot']!r}")

    def _write(self, event, record):
        with self.lock:
            self._log.append(json.dumps({"v": 1, "event": event, **record}, separators=(",", ":"), ensure_ascii=False))
        return record


class _LineFile:
    """A file of lines that only grows, and that several processes may append to."""

    def __init__(self, path):
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        self.file, self._bytes_read = open(path, "a+b", buffering=0), 0

    def append(self, line):
        # A crash may have left half a line, which must not take this one down with it.
        self.file.seek(max(self.file.seek(0, os.SEEK_END) - 1, 0))
        data = (b"" if self.file.read(1) in (b"", b"\n") else b"\n") + line.encode() + b"\n"
        if self.file.write(data) != len(data):
            raise OSError(f"cannot append a whole line to {self.file.name}")

    def new_lines(self):
        self.file.seek(self._bytes_read)
        data = self.file.read()
        data = data[: data.rfind(b"\n") + 1]
        self._bytes_read += len(data)
        return data.decode("latin-1")


def _text(value):
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise TypeError(f"expected text or an integer, got {type(value).__name__}")
    return str(value)


def _decode(text, length):
    """Hex or base64, which the length tells apart."""
    return bytes.fromhex(text) if len(text) == 2 * length else base64.b64decode(text, validate=True)


def _public_keys(entry):
    keys = entry.get("ed25519", [])
    return [_decode(key, 32) for key in (keys if isinstance(keys, list) else [keys])]


def _verifies(key, text, statement):
    from cryptography.exceptions import InvalidSignature

    try:
        signature = _decode(text, 64)
        key.verify(signature, statement)
    except (InvalidSignature, ValueError):
        return False
    return signature[:32] != _NEUTRAL_POINT
