"""Forecast links between groups, and compare the models that do."""
