"""The planner, the default network: a transformer VAE that predicts all planes at once."""
