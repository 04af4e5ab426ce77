"""Random programs, and the machines and inputs that go with them."""
