"""Knowledge graph completion: train, predict, classify and explain."""
