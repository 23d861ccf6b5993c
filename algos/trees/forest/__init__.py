"""The trees of `algos.bagging`, grown to any depth on binned features.

`grower` grows a tree depth first, `node_search` draws each node's columns, `splitting` finds one
feature's best split under a `criterion`, and `collector` joins the trees of all threads.
"""
