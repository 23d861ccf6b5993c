"""Renderers of results: terminal text, JSON and CSV, matplotlib figures and the PDF report."""
