"""Screens of the app: full-window views and modal dialogs."""
