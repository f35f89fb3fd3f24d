"""Training an image model: the objective, the task and the entry point."""
