"""The rigs that `Rig.load` knows by name."""

from functools import cache

from .creature import build_creature
from .humanoid import build_humanoid
from .ragdoll import build_ragdoll

BUILT_IN = {"humanoid": cache(build_humanoid), "creature": cache(build_creature), "ragdoll": cache(build_ragdoll)}
