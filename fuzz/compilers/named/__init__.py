"""The compilers that have a target name."""
