"""Training data for image models: shapes, cameras, rendered views and their features."""
