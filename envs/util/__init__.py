"""What the environments are built from: batched arithmetic and its tape, random numbers, and options."""
