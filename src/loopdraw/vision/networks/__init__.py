"""From a picture to a latent: pretrained encoders, and the networks that read their tokens."""
