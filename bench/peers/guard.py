"""The guard command as one would write it with NumPy, around the round in observe.py. Usage: guard.py FILE F"""

import json
import sys

import numpy as np
from observe import Guard


def rounds_in(path):
    if path.endswith(".npy"):
        yield from map(np.asarray, np.load(path, mmap_mode="r"))
        return
    rows = []
    with open(path, "rb") as lines:
        for record in map(json.loads, lines):
            if "accepted" in record:
                yield np.array(rows, np.float32)
                rows = []
            else:
                rows.append(record["proposal"])


guard, total = Guard(int(sys.argv[2])), 0
for rows in rounds_in(sys.argv[1]):
    weights, _, centre = guard.observe(rows)
    total = total + weights.astype(float)
print(json.dumps({"rounds": guard.age, "weights": (total / guard.age).tolist(), "centre": centre[:16].tolist()}))
