"""What is under test, and the language it speaks. Standard library only."""
