"""Code that several questions share.

Every question that fits trees uses `parameters` and `fitting`. The other modules serve AdaBoost
and the random forest, which cross-validate a parameter sweep and present it in the same way.
"""
