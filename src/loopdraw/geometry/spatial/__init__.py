"""Spatial searches: nearest points, nearby segments, and rays past a mesh."""
