"""Rerun a shipped experiment."""
