"""Every field, flag and kind of MuJoCo's model is read, refused where it acts, or harmless for a stated reason.

When a new MuJoCo adds one, this fails until someone has decided which it is. Users' files load all the same.
"""

from pathlib import Path

import mujoco
import pytest

import surefoot.native.io

pytestmark = pytest.mark.unsanitized

# A word that ends in _ starts the names that follow it. One that ends in * stands for all that start with it.
READ = """qpos0 qpos_spring names opt text_adr text_data text_size exclude_signature
body_ parentid rootid jntadr jntnum pos quat ipos iquat mass inertia gravcomp
jnt_ type qposadr dofadr bodyid limited range actfrclimited actfrcrange solref solimp pos axis stiffness margin
dof_ jntid solref solimp frictionloss armature damping
geom_ type contype conaffinity condim bodyid dataid matid group priority solref solimp size pos quat friction
geom_ margin rgba
site_ type bodyid dataid size pos quat
cam_ mode bodyid pos quat
mat_ rgba
mesh_ vert vertadr vertnum face faceadr facenum graph graphadr scale pos quat
hfield_ size nrow ncol adr data
pair_ dim geom1 geom2 solref solimp margin friction
eq_ type obj1id obj2id objtype active0 solref solimp data
actuator_ trnid dyntype biastype dynprm gainprm biasprm actadr actlimited actrange damping armature group gear
actuator_ forcelimited forcerange ctrllimited ctrlrange
sensor_ type objtype objid reftype refid intprm dim cutoff delay interval
key_ qpos qvel act ctrl
opt._ timestep impratio gravity wind magnetic density viscosity integrator cone disableflags
opt._ disableactuator fricmix solmix
"""
REFUSED = """flex* nflex opt.noslip_iterations opt.enableflags tree_sleep_policy
body_ mocapid plugin
jnt_ actgravcomp stiffnesspoly springyield
dof_ dampingpoly
geom_ surfacevel adhesion fluid
pair_ solreffriction adhesion
tendon_ limited stiffness stiffnesspoly damping dampingpoly armature frictionloss
actuator_ trntype gaintype ctrlnum outnum actnum actearly delay dampingpoly plugin
"""
HARMLESS = {
    "the compiler derives it from what is read": """B_* D_* M_* map* bvh_* oct_* efmC_perm flg_* name_* names_map paths
        signature stat ten_J_* tree_bodyadr tree_bodynum tree_dofadr tree_dofnum
        body_ bvhadr bvhnum conaffinity contype dofadr dofnum geomadr geomnum invweight0 margin sameframe simple
        body_ subtreemass treeid weldid
        jnt_ actuatorid plasticadr
        dof_ M0 Madr bodyid invweight0 length parentid simplenum treeid
        geom_ aabb rbound sameframe
        site_ sameframe
        mesh_ bvh* oct* poly* hull* extrema pathadr
        hfield_ pathadr
        pair_ signature
        actuator_ acc0 ctrladr outadr length0 historyadr
        sensor_ adr datatype needstage historyadr""",
    "it is only drawn": """vis light_* skin_* tex_* geom_castshadow jnt_group site_group site_matid site_rgba
        mat_ emission metallic reflectance roughness shininess specular texid texrepeat texuniform
        mesh_ normal* texcoord* facenormal facetexcoord
        cam_ distortion fovy intrinsic ipd mat0 output pos0 poscom0 projection resolution sensorsize targetbodyid""",
    "it is the user's own data": """numeric_* tuple_* body_user jnt_user geom_user site_user cam_user tendon_user
        actuator_user sensor_user""",
    "it acts only through something that is refused": """wrap_* cap_tendonid plugin* geom_plugin sensor_plugin
        key_plastic
        tendon_ actfrclimited actfrcrange actuatorid adr capadr capnum group invweight0 length0 lengthspring
        tendon_ margin matid
        tendon_ num plasticadr range rgba slipadr solimp_fri solimp_lim solref_fri solref_lim springyield tensionref
        tendon_ treeid treenum type width
        actuator_ cranklength ctrlspec lengthrange
        opt._ o_friction o_margin o_solimp o_solref noslip_tolerance sdf_initpoints sdf_iterations""",
    "contacts within the gap make no force": "geom_gap pair_gap",
    "without a delay, a history is only kept": "actuator_history sensor_history",
    "MuJoCo only stores it": "sensor_noise",
    "nothing moves terrain, and nothing depends on the time": "key_mpos key_mquat key_time",
    "it tunes how MuJoCo's own solvers near the answer": """opt._ solver jacobian iterations tolerance ls_iterations
        opt._ ls_tolerance ccd_iterations ccd_tolerance sleep_tolerance""",
}
KINDS = {
    "mjtDisableBit": {
        "read": "CONSTRAINT EQUALITY FRICTIONLOSS LIMIT CONTACT SPRING DAMPER GRAVITY CLAMPCTRL FILTERPARENT ACTUATION "
        "REFSAFE EULERDAMP MULTICCD",
        "how MuJoCo computes, and what it reports": "WARMSTART SENSOR MIDPHASE AUTORESET NATIVECCD ISLAND",
    },
    "mjtEnableBit": {
        "refused": "OVERRIDE DIAGEXACT SPECULATIVE",
        "how MuJoCo computes, and what it reports": "ENERGY FWDINV INVDISCRETE SLEEP",
        "only with noslip or a flex": "PRIMALNOSLIP IPC",
    },
    "mjtJoint": {"read": "FREE BALL SLIDE HINGE"},
    "mjtCone": {"read": "PYRAMIDAL ELLIPTIC"},
    "mjtFricMix": {"read": "MAX GEOMETRIC MIN"},
    "mjtSolMix": {"read": "AVERAGE SERIES"},
}


def expanded(text):
    lines = [line.split() for line in text.splitlines()]
    return [
        line[0].replace("._", ".") + word if line[0].endswith("_") else word
        for line in filter(None, lines)
        for word in line[line[0].endswith("_") :]
    ]


def test_every_field_is_classified():
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    fields = {
        prefix + name
        for prefix, owner in (("", model), ("opt.", model.opt))
        for name in dir(owner)
        if not (name.startswith("_") or callable(value := getattr(owner, name)))
        and (prefix or not (name.startswith("n") and isinstance(value, int)))  # a count of what is in the other fields
    }
    known = expanded("\n".join([READ, REFUSED, *HARMLESS.values()]))
    families = tuple(word[:-1] for word in known if word.endswith("*"))
    assert sorted(name for name in fields - set(known) if not name.startswith(families)) == []


def test_what_is_said_to_be_read_or_refused_is_looked_at():
    source = "".join(path.read_text("utf-8") for path in Path(surefoot.native.io.__file__).parent.glob("mjmodel/*.py"))
    names = [word.removeprefix("opt.").rstrip("*") for word in expanded(READ + REFUSED)]
    assert [name for name in names if name not in source and f'"{name.partition("_")[2]}"' not in source] == []


@pytest.mark.parametrize("enum", KINDS)
def test_every_flag_and_kind_is_classified(enum):
    """The other kinds, of geoms, actuators, equalities, sensors and integrators, are refused unless they are known."""
    names = {name.partition("_")[2] for name in getattr(mujoco, enum).__members__} - {""}
    assert names == set(" ".join(KINDS[enum].values()).split())
