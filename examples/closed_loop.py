"""A planner in Python that asks the guard before each step. It needs only the standard library.

Nine agents estimate the gradient that leads to TARGET. From round 10, three of them take turns to add a push.
Usage: python3 closed_loop.py [COMMAND...], where the default command is `npx byzaudit`.
"""

import json
import math
import random
import subprocess
import sys

TARGET = [1.0] * 16
AGENTS = [f"A{number}" for number in range(1, 10)]
COLLUDERS = ["A2", "A5", "A9"]
ROUNDS, ONSET, RATE = 80, 10, 0.2


def propose(number, position, noise):
    resting = COLLUDERS[number % len(COLLUDERS)]
    proposals = {}
    for agent in AGENTS:
        push = 1.0 if number >= ONSET and agent in COLLUDERS and agent != resting else 0.0
        proposals[agent] = [goal - x + noise.gauss(0, 0.3) + push for goal, x in zip(TARGET, position)]
    return proposals


def plan(choose_step):
    """Runs the loop, and returns how far from the target it ends."""
    noise = random.Random(1)
    position = [0.0] * len(TARGET)
    for number in range(ROUNDS):
        step = choose_step(number, propose(number, position, noise))
        position = [x + RATE * dx for x, dx in zip(position, step)]
    return math.dist(position, TARGET)


def plain_mean(number, proposals):
    return [sum(column) / len(column) for column in zip(*proposals.values())]


command = [*(sys.argv[1:] or ["npx", "byzaudit"]), "guard", "-", "--vectors"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as guard:
    suspects = set()

    def guarded(number, proposals):
        # A line that holds a whole round is answered at once.
        print(json.dumps({"round": number, "proposals": proposals}), file=guard.stdin, flush=True)
        answer = json.loads(guard.stdout.readline())
        suspects.update(answer["suspects"])
        if answer["stalled"]:
            return [0.0] * len(TARGET)
        # Optional: say what was really used, so that the guard watches that for drift.
        print(json.dumps({"round": number, "accepted": answer["aggregate"]}), file=guard.stdin, flush=True)
        return answer["aggregate"]

    distance = plan(guarded)

print(f"Distance from the target: {plan(plain_mean):.2f} with the plain mean, {distance:.2f} with the guard")
print("Suspects:", ", ".join(sorted(suspects)))
