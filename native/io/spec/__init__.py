"""From the files to a spec that is safe and quick to compile."""
