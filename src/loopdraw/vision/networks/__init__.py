"""From a picture to a latent: a pretrained encoder (the backbone), then a neck."""
