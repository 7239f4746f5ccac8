"""The writers of the MAAS kinds for which one request for each change will not do."""
