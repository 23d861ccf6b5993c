"""Support for long computations: JIT compilation, its cache, and cancellation."""
