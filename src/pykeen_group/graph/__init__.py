"""Indexes and sparse algebra that several models share."""
