"""The questions, and the front ends (app, command line and report) that render their results."""
