"""Teaching bodies to move. Torch is loaded only when a policy or the trainer is used."""

__all__ = []
