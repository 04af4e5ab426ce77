"""From what a compiler wrote to images for the emulator."""
