"""Comparing models on a table.

`data` reads the rows and makes the folds, `candidates` parses the models, and `training` fits one.
`runner` fits each on every fold, `selection` ranks them, and `inspection` explains the best.
"""
