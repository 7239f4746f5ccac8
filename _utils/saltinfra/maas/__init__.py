"""Canonical MAAS, through its API 2.0."""
