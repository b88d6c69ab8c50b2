"""Is a rig stable, and how fast is it?"""
