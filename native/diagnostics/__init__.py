"""Is a rig stable, does it follow MuJoCo, and how fast is it?"""
