import math
import sys

from common import decide, induce, tally, validate


def myABoost(filename, B, k):
    def learn(rows):
        voters = []
        for b in range(B):
            tree = induce(rows, lambda: range(13))
            misses = [decide(tree, x) != y for x, y, _ in rows]
            missed = sum(row[2] for row, miss in zip(rows, misses, strict=True) if miss)
            error = min(max(missed / sum(row[2] for row in rows), 1e-9), 1 - 1e-9)
            alpha = math.log((1 - error) / error)
            print(f"  round {b}: eps={error:.3f} alpha={alpha:.3f} tree={tree}")
            # plant unweighted-vote: voters.append((tree, 1))
            voters.append((tree, alpha))
            # plant weight-update: factors = [math.exp(alpha * miss / 2) for miss in misses]
            factors = [math.exp(alpha * miss) for miss in misses]
            rows = [(x, y, w * f) for (x, y, w), f in zip(rows, factors, strict=True)]

        def classify(x):
            votes = tally([(x, decide(tree, x), alpha) for tree, alpha in voters], True)
            return max(("high", "low"), key=lambda label: votes[label])

        return classify

    validate(filename, k, learn)


myABoost(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
