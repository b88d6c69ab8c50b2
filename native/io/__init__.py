"""Model files. MuJoCo's compiler reads MJCF and URDF, and a rig is built from its model; `writer` goes back."""
