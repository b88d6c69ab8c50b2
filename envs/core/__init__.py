"""The batch core: a task's episodes in many worlds."""
