"""What the pytest plugin imports once it is used."""
