"""The code that runs in a submission's process. It holds no expected result."""
