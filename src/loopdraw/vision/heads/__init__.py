"""The four heads: each decodes a neck's latent into one kind of shape."""
