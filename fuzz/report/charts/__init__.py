"""What the report draws for a finding. Targets store it beside the reproducer, while they are loaded."""
