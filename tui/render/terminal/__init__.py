"""Rendering of results as Rich `Text`, shared by the app and the command line."""
