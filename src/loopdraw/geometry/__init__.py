"""Stacks, and the ways between stacks, meshes and pictures. No torch."""
