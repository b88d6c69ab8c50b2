"""The MJCF that is understood. Whatever is not listed here is refused by name."""

ORIENTATION = "quat axisangle euler xyaxes zaxis"
_ACTUATOR = "name class joint gear ctrlrange ctrllimited forcerange forcelimited group user lengthrange cranklength"

# Attributes that are read, or that cannot change the motion: colours, groups, and the tuning of MuJoCo's own solvers.
ATTRIBUTES = {
    "mujoco": "model",
    "compiler": "angle eulerseq autolimits inertiafromgeom inertiagrouprange settotalmass boundmass boundinertia "
    "balanceinertia coordinate assetdir meshdir texturedir strippath discardvisual usethread fitaabb fusestatic "
    "saveinertial savecanonical savecompiled",
    "option": "timestep gravity density viscosity wind magnetic integrator solver cone jacobian impratio iterations "
    "tolerance ls_iterations ls_tolerance noslip_iterations noslip_tolerance ccd_iterations ccd_tolerance "
    "sdf_iterations sdf_initpoints sleep_tolerance apirate o_margin o_solref o_solimp o_friction",
    "flag": "contact gravity limit constraint energy fwdinv sensor warmstart midphase island multiccd nativeccd "
    "autoreset eulerdamp invdiscrete equality frictionloss",
    **dict.fromkeys(("worldbody", "actuator", "contact", "keyframe", "equality", "deformable"), ""),
    "default": "class",
    "frame": f"name childclass pos {ORIENTATION}",
    "body": f"name childclass pos {ORIENTATION} user simple",
    "inertial": f"pos mass diaginertia fullinertia {ORIENTATION}",
    "freejoint": "name group",
    "joint": "name class type pos axis range limited ref springref stiffness damping armature margin solreflimit "
    "solimplimit solreffriction solimpfriction actuatorfrcrange actuatorfrclimited group user",
    "geom": f"name class type size pos fromto {ORIENTATION} mass density friction condim contype conaffinity priority "
    "solmix solref solimp margin gap rgba material group user castshadow mesh hfield fitscale fluidcoef",
    "motor": _ACTUATOR,
    "position": f"{_ACTUATOR} kp kv timeconst inheritrange",
    "velocity": f"{_ACTUATOR} kv",
    "general": f"{_ACTUATOR} gaintype gainprm biastype biasprm dyntype dynprm actrange actlimited",
    "exclude": "name body1 body2",
    "key": "name qpos qvel ctrl act time mpos mquat",
    "tendon": "name class group material rgba width user margin springlength solreflimit solimplimit solreffriction "
    "solimpfriction",
}

# Values at which an attribute that is not understood does nothing.
NEUTRAL_AT_ZERO = {
    *("frictionloss", "gravcomp", "springdamper", "springyield", "adhesion", "surfacevel", "dampratio", "delay"),
    *("nsample", "stiffness", "damping", "armature", "range", "actuatorfrcrange"),
}
NEUTRAL = {
    **dict.fromkeys(("mocap", "actearly", "actuatorgravcomp", "shellinertia", "alignfree"), ("false",)),
    **dict.fromkeys(("align", "limited", "actuatorfrclimited"), ("false", "auto")),
    **dict.fromkeys(("actuation", "clampctrl", "damper", "spring", "filterparent", "refsafe"), ("enable",)),
    **dict.fromkeys(("override", "ipc"), ("disable",)),
    "sleep": ("disable", "auto", "never"),
    "fluidshape": ("none",),
    "fricmix": ("max",),
    "solmix": ("average",),
}

IGNORED_SECTIONS = {"asset", "visual", "statistic", "size", "custom", "sensor", "extension"}
IGNORED_IN_BODIES = {"site", "camera", "light"}
IGNORED_DEFAULTS = {*IGNORED_IN_BODIES, "mesh", "material", "texture", "pair", "equality", "flex"}
ACTUATORS = ("motor", "position", "velocity", "general")
OTHER_ACTUATORS = ("intvelocity", "orientation", "pid", "damper", "cylinder", "muscle", "adhesion", "dcmotor")

# The sections that are read, with what each may hold.
SECTIONS = {
    "compiler": ("lengthrange",),
    "option": ("flag",),
    "worldbody": (),
    "actuator": ACTUATORS,
    "contact": ("exclude",),
    "tendon": ("fixed", "spatial"),
    "keyframe": ("key",),
    "equality": (),
    "deformable": (),
}
