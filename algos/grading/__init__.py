"""Black-box checking of other people's AdaBoost and random forests.

The sandboxed process imports `child` through this package, which must therefore import nothing.
"""
