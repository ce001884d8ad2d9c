"""Everything that touches MuJoCo's objects. Its modules import `mujoco`, which is an extra."""
