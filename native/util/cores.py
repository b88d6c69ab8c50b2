"""How many cores this process may keep busy."""


def available_cores() -> int:
    """The fewest of the machine's cores, those of the process's affinity, and a container's CPU quota."""
    from joblib import cpu_count  # takes a tenth of a second to load

    return cpu_count()
