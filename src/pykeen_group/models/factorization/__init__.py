"""Score PyKEEN's own models as a query vector against candidate vectors."""
