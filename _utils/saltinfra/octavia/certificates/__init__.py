"""Certificates in Barbican. A secret cannot be changed, so each version of a certificate is one secret."""
