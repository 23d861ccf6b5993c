"""Widgets of the app. All their styles are in `tui/app.tcss`."""
