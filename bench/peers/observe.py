"""A round of the guard in NumPy, for agents who are always there: whitening, running means, Gram matrices, the bloc
search, weights, centre, aggregate, selection and drift. It raises no alarms, so it does less than `observe`."""

import numpy as np

FAST, SLOW, HABIT = 8, 32, 512
# Each view's noise margin, allowance, period and phase.
VIEWS = [(0.1, 0, 2, 0), (0.02, 0, 4, 1), (1, 0.15, 8, 3)]
CONTRASTS = np.array([[1, 0, -1], [0, 1, -1], [0, 1, 0]], float)


def ordered(rows):
    """Each column sorted. For a few rows, a network of minima and maxima beats np.sort and np.partition."""
    n = len(rows)
    if n > 16:
        columns = np.ascontiguousarray(rows.T)
        columns.sort()
        return columns.T
    wires, p = list(rows), 1
    while p < n:
        k = p
        while k:
            for j in range(k % p, n - k, 2 * k):
                for i in range(j, min(j + k, n - k)):
                    if i // (2 * p) == (i + k) // (2 * p):
                        wires[i], wires[i + k] = np.minimum(wires[i], wires[i + k]), np.maximum(wires[i], wires[i + k])
            k //= 2
        p *= 2
    return wires


def middle(columns):
    n = len(columns)
    return np.ascontiguousarray(columns[n // 2]) if n % 2 else (columns[n // 2 - 1] + columns[n // 2]) / 2


def lengths(rows):
    return np.sqrt(np.vecdot(rows, rows))


def rank(values, share):
    return np.sort(values)[int(share * (len(values) - 1) + 0.5)]


def fade(values, start, end):
    return np.minimum(1, np.maximum(0, (end - values) / (end - start)))


def search(hollow, f):
    """Grows a bloc from every agent at once. Returns the best of at most f members, and the best of more."""
    n = len(hollow)
    sums = hollow.sum(1)
    shares, total, seeds = sums / (n - 1), sums.sum(), np.arange(n)
    centred = hollow - shares
    np.fill_diagonal(centred, -np.inf)
    affinities, within, across_all = centred.copy(), np.zeros(n), sums.copy()
    best = [(0, None), (0, None)]
    for k in range(2, (n - 1) // 2 + 1):
        added = affinities.argmax(1)
        within += 2 * (affinities[seeds, added] + (k - 1) * shares[added])
        across_all += sums[added]
        affinities += centred[added]
        across, rest = across_all - within, n - k
        gains = within / (k - 1) - 2 * across / rest + k * (total - within - 2 * across) / (rest * (rest - 1))
        seed = gains.argmax()
        if gains[seed] > best[k > f][0]:
            best[k > f] = gains[seed], np.isinf(affinities[seed])
    return [members for _, members in best if members is not None]


def scores_of(hollow, inside, own, noise):
    k, rest = inside.sum(), ~inside
    to_bloc = hollow[inside] @ inside / (k - 1)
    to_rest = hollow @ rest / (len(own) - k - rest)
    within_rest, across = to_rest[rest].mean(), to_rest[inside]
    apart = own[inside] - 2 * across + within_rest
    typical = max(0, own[rest].mean() - within_rest, apart.mean())
    shared = to_bloc - across - (across.sum() - across) / (k - 1) + within_rest
    return shared / (np.maximum(apart, typical) + np.maximum(noise[inside], noise.mean()) + 1e-9)


class Guard:
    def __init__(self, f):
        self.f, self.age = f, 0

    def start(self, rows):
        n, d = rows.shape
        self.variance, self.previous, *self.views = np.zeros((5, n, d), rows.dtype)
        self.gain, self.drift, self.mean_drift = np.ones(d, rows.dtype), np.zeros(d, rows.dtype), np.zeros(d, rows.dtype)
        self.same_round = np.zeros((3, 3, n, n))
        self.usual, self.usual_likeness, self.doubt = np.zeros((3, n))
        self.doubts, self.likenesses = np.zeros((2, 3, n))
        self.watched, self.probe, self.chance = [False] * 3, None, np.zeros(2)

    def whiten(self, deviations):
        squares = deviations * deviations
        if self.age == 0:
            self.variance[:] = squares
        if self.age < 8 or self.age % 8 == 0:
            columns = ordered(self.variance)
            upper = columns[int(2 * (len(columns) - 1) / 3 + 0.5)]
            place = int(0.9 * (len(upper) - 1))
            floor = 0.15 * np.partition(upper, place)[place]
            self.gain = np.sqrt(floor / (middle(columns) + floor))
        squares -= self.variance
        squares *= 1 / min(self.age + 1, SLOW)
        self.variance += squares
        deviations *= self.gain
        distances = lengths(deviations)
        radius = rank(distances, 2 / 3)
        deviations /= radius
        return deviations, distances / radius

    def remember(self, z):
        self.previous -= z
        self.steps, self.previous = lengths(self.previous), z
        count = self.age + 1
        fast, slow, habit = rates = 1 / min(count, FAST), 1 / min(count, SLOW), 1 / (count if count <= SLOW else HABIT)
        sudden, gradual, lasting = self.views
        step = z - lasting
        step += gradual
        step *= np.minimum(1, 1.5 / lengths(step))[:, None]
        residuals = step - gradual
        gram = residuals @ residuals.T
        moved = residuals * slow
        lasting += moved
        gradual += moved
        sudden *= 1 - fast
        sudden += np.multiply(step, fast - habit, out=moved)
        gradual -= np.multiply(step, habit, out=moved)
        rates = np.array(rates)
        self.same_round *= np.outer(1 - rates, 1 - rates)[..., None, None]
        self.same_round += np.outer(rates, rates)[..., None, None] * gram
        if self.probe:
            owner, vector, squares = self.probe
            products = np.stack([(residuals @ vector) ** 2, gram.diagonal() * squares])
            self.chance = 0.98 * self.chance + products.sum(1) - products[:, owner]
        owner = (self.age // 4 if self.age > SLOW else self.age) % len(z)
        self.probe = (self.age <= SLOW or self.age % 4 == 0) and (owner, residuals[owner], gram[owner, owner])

    def search_view(self, view):
        margin, allowance = VIEWS[view][:2]
        vectors, (_, gradual, lasting) = self.views[view], self.views
        same = np.tensordot(np.outer(CONTRASTS[view], CONTRASTS[view]), self.same_round)
        hollow = vectors @ vectors.T - same
        own = hollow.diagonal().copy()
        np.fill_diagonal(hollow, 0)
        chance = np.sqrt(self.chance[0] / self.chance[1]) if self.chance[1] else 1
        noise = same.diagonal() * (chance * min(10, 7 + 25 * chance) + margin)
        self.doubts[view] = self.likenesses[view] = self.watched[view] = 0
        for inside in search(hollow, self.f):
            scores, k = scores_of(hollow, inside, own, noise), inside.sum()
            less = allowance + (0 if k > self.f else 0.6 / k)
            if scores.max() - less > 0.2:
                sides = np.where(inside, 1 / k, -1 / (len(own) - k)).astype(vectors.dtype)
                gap = sides @ vectors
                if view < 2 and gap @ (gap + 2 * (sides @ lasting - sides @ gradual)) < 0:
                    continue
                self.watched[view] = True
            self.doubts[view, inside] = np.maximum(self.doubts[view, inside], scores - less)
            self.likenesses[view, inside] = np.maximum(self.likenesses[view, inside], scores / (1 if k > self.f else 2))

    def observe(self, rows):
        """Returns the weights, the aggregate and the centre, and sets `selected` and `drift`."""
        if self.age == 0:
            self.start(rows)
        deviations = rows - middle(ordered(rows))
        raw = lengths(deviations)
        deviations /= rank(raw, 2 / 3)
        z, distances = self.whiten(deviations)
        surprise = distances / np.maximum(1, self.usual) if self.age >= 4 else np.ones(len(z))
        self.usual += (surprise <= 2) * (distances - self.usual) / min(self.age + 1, SLOW)
        self.remember(z)
        for view, (_, _, period, phase) in enumerate(VIEWS):
            if self.watched[view] or self.age % period == phase or (view == 2 and self.age < period):
                self.search_view(view)
        self.age += 1

        self.doubt = np.maximum(0.985 * self.doubt, self.doubts.max(0))
        trust = fade(self.doubt, 0.35, 0.55) * fade(surprise, 1.5, 2) * np.minimum(1, 3 / distances)
        weights = (trust / trust.sum()).astype(rows.dtype)
        aggregate = weights @ rows
        centre = middle(ordered(rows[np.argsort(raw)[: len(rows) - self.f]]))
        likeness = self.likenesses.max(0)
        self.usual_likeness += (likeness - self.usual_likeness) / SLOW
        likeness = np.maximum(likeness, 2 * self.usual_likeness)
        costs = distances**2 - 2 * (z @ (weights @ z))
        self.selected = np.where((trust >= 0.9 * trust.max()) & (likeness <= rank(likeness, 1 / 2)), costs, np.inf).argmin()
        drift = aggregate - centre
        self.mean_drift += (drift - self.mean_drift) / 72
        self.measures, self.drift = (drift @ drift, drift @ self.drift, self.mean_drift @ self.mean_drift), drift
        return weights, aggregate, centre


GUARDS = {}


def observe_all(rounds, f):
    """Goes on with the same guard in each call. Returns every round's weights, and the last aggregate and centre."""
    guard = GUARDS.setdefault(f, Guard(f))
    results = [guard.observe(rows) for rows in rounds]
    return np.concatenate([weights for weights, _, _ in results] + list(results[-1][1:]))
