"""From an allocation to AArch64 assembly text."""
