"""Long jobs: their workers, their stores, and label sets."""
