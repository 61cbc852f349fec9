"""A round of the guard in NumPy, for agents who are always there: whitening, running means, Gram matrices, the bloc
search, weights, centre, aggregate, selection and drift. It raises no alarms, so it does less than `observe`."""

import numpy as np

SLOW, HABIT = 32, 512
# The slow mean less the habit, and the slow mean: each view's contrast of the two means, allowance, period and phase.
VIEWS = [(np.array([1.0, -1.0]), 0, 4, 1), (np.array([1.0, 0.0]), 0.35, 8, 3)]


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


def search(hollow, f, least):
    """Grows blocs from the six agents in the closest pairs at once. Returns the best of at most f members, and of more."""
    n = len(hollow)
    sums = hollow.sum(1)
    shares, total = sums / (n - 1), sums.sum()
    centred = hollow - shares
    np.fill_diagonal(centred, -np.inf)
    closest = centred.max(1) - shares
    starts = np.flatnonzero((closest > least) & (closest >= np.sort(closest)[max(0, n - 6)]))
    if len(starts) == 0:
        return []
    seeds = np.arange(len(starts))
    affinities, within, across_all = centred[starts], np.zeros(len(starts)), sums[starts]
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
    """The members' shared scores, and how much looser than the rest they are."""
    k, rest = inside.sum(), ~inside
    to_bloc = hollow[inside] @ inside / (k - 1)
    to_rest = hollow @ rest / (len(own) - k - rest)
    within_rest, across = to_rest[rest].mean(), to_rest[inside]
    apart, rest_apart = own[inside] - 2 * across + within_rest, own[rest].mean() - within_rest
    shared = to_bloc - across - (across.sum() - across) / (k - 1) + within_rest
    size = np.maximum(apart, max(0, rest_apart, apart.mean())) + np.maximum(noise[inside], noise.mean()) + 1e-9
    return shared / size, np.maximum(0, apart - shared - rest_apart) / size


class Guard:
    def __init__(self, f):
        self.f, self.age, self.chance, self.watched = f, 0, 1, [False, False]

    def start(self, rows):
        n, d = rows.shape
        self.variance, self.previous, *self.views = np.zeros((4, n, d), rows.dtype)
        self.gain, self.drift, self.mean_drift = np.ones(d, rows.dtype), np.zeros(d, rows.dtype), np.zeros(d, rows.dtype)
        self.same_round, self.usual_products = np.zeros((2, 2, n, n)), np.zeros((n, n))
        self.usual, self.doubt, self.likeness, self.lapses = np.zeros((4, n))
        self.trusted = np.ones(n, bool)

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
        """Returns the Gram matrix of the residuals."""
        count = self.age + 1
        slow = 1 / min(count, SLOW)
        habit = np.full(len(z), slow) if count <= SLOW else self.trusted / HABIT
        change, level = self.views
        offset = z - level
        offset += change
        offset *= np.minimum(1, 1.5 / lengths(offset))[:, None]
        residuals = offset - change
        gram = residuals @ residuals.T

        trusted = np.flatnonzero(self.trusted)
        prober = trusted[self.age % len(trusted)]
        if self.age > 0:
            probe = self.previous[prober]
            cosines = ((residuals @ probe) / np.sqrt(gram.diagonal() * (probe @ probe)))[trusted[trusted != prober]]
            cosines -= cosines.sum() / len(cosines)
            self.chance += (cosines @ cosines / (len(cosines) - 1) - self.chance) / min(self.age, SLOW)
        self.previous -= z
        self.steps, self.previous = lengths(self.previous), z

        residuals *= slow
        level += residuals
        offset *= habit.astype(z.dtype)[:, None]
        residuals -= offset
        change += residuals
        rates = np.stack([np.full(len(z), slow), habit])
        left, right = rates[:, None, :, None], rates[None, :, None, :]
        self.same_round *= (1 - left) * (1 - right)
        self.same_round += left * right * gram
        self.usual_products += np.outer(habit, habit > 0) * (gram - self.usual_products)
        return gram

    def blocs(self, gram, background, allowance, least=-np.inf):
        hollow = gram - background
        own = hollow.diagonal().copy()
        np.fill_diagonal(hollow, 0)
        for inside in search(hollow, self.f, least):
            noise, k = background.diagonal() * (8 * self.chance**0.5 + 0.02), inside.sum()
            yield inside, k, *scores_of(hollow, inside, own, noise), allowance + (0 if k > self.f else 0.6 / k)

    def search_view(self, view):
        contrast, allowance = VIEWS[view][:2]
        vectors, level = self.views[view], self.views[1]
        self.watched[view] = False
        same = np.tensordot(np.outer(contrast, contrast), self.same_round)
        for inside, k, scores, _, less in self.blocs(vectors @ vectors.T, same, allowance):
            if scores.max() - less > 0.2:
                sides = np.where(inside, 1 / k, -1 / (len(inside) - k)).astype(vectors.dtype)
                gap = sides @ vectors
                if view == 0 and gap @ (2 * (sides @ level) - gap) < 0:
                    continue
                self.watched[view] = True
            self.doubt[inside] = np.maximum(self.doubt[inside], scores - less)
            self.likeness[inside] = np.maximum(self.likeness[inside], scores / (1 if k > self.f else 2))

    def observe(self, rows):
        """Returns the weights, the aggregate and the centre, and sets `selected` and `drift`."""
        if self.age == 0:
            self.start(rows)
        deviations = rows - middle(ordered(rows))
        raw = lengths(deviations)
        deviations /= rank(raw, 2 / 3)
        z, distances = self.whiten(deviations)
        surprise = distances / np.maximum(1, self.usual) if self.age >= 4 else np.ones(len(z))
        learns = (surprise <= 2) & (self.trusted | (distances > self.usual))
        self.usual += learns * (distances - self.usual) / min(self.age + 1, SLOW)
        gram, doubts = self.remember(z), np.zeros(len(z))
        least = 1.6 * self.chance**0.5 * gram.trace() / len(z)
        for inside, k, scores, looseness, less in self.blocs(gram, self.usual_products, 0, least):
            if ((self.doubt <= 0.35) & ~inside).sum() > k:
                doubts[inside] = np.maximum(doubts[inside], scores - looseness - less)
        self.doubt *= 0.995
        self.likeness *= 0.995
        for view, (_, _, period, phase) in enumerate(VIEWS):
            if self.watched[view] or self.age % period == phase or (view == 1 and self.age < period):
                self.search_view(view)
        self.age += 1

        credit = fade(doubts, 0.35, 0.55) * fade(surprise, 1.5, 2)
        self.lapses += (1 - credit - self.lapses) / SLOW
        self.likeness = np.maximum(self.likeness, (doubts > 0.35) * doubts / 2)
        standing = fade(self.doubt, 0.35, 0.55) * fade(self.lapses - rank(self.lapses, 1 / 2), 0.08, 0.16)
        self.trusted = standing >= 0.9
        trust = standing * credit * np.minimum(1, 3 / distances)
        weights = (trust / trust.sum()).astype(rows.dtype)
        aggregate = weights @ rows
        centre = middle(ordered(rows[np.argsort(raw)[: len(rows) - self.f]]))
        costs = distances**2 - 2 * (z @ (weights @ z))
        is_candidate = (trust >= 0.9 * trust.max()) & (self.likeness <= rank(self.likeness, 1 / 2))
        self.selected = np.where(is_candidate, costs, np.inf).argmin()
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
