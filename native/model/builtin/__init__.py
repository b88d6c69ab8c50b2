"""The rigs that `Rig.load` knows by name."""

from .creature import build_creature
from .humanoid import build_humanoid
from .ragdoll import build_ragdoll

BUILT_IN = {"humanoid": build_humanoid, "creature": build_creature, "ragdoll": build_ragdoll}
