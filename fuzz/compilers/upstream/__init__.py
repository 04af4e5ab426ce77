"""What turns a finding into a bug report: a second opinion, a driver and instructions."""
