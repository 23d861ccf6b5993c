from statistics import mode

import common


def myRForest(filename, M, k):
    def choose():
        return common.generator.sample(range(13), M)

    def learn(rows):
        trees = []
        for _ in range(100):
            # plant no-bootstrap: bag = rows
            bag = [common.generator.choice(rows) for _ in rows]
            # plant features-per-tree: trees.append(common.induce(bag, choose().copy))
            trees.append(common.induce(bag, choose))
        return lambda x: mode(common.decide(tree, x) for tree in trees)

    common.validate(filename, k, learn)
