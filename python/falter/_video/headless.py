"""The environment variables under which renderers draw with no display."""

import importlib.util
import os
import subprocess
import sys

NO_OPENGL = (
    "MuJoCo found no way to draw on this machine. Install OSMesa, which needs neither a display "
    "nor a GPU: `apt-get install libosmesa6` on Debian or Ubuntu, or `dnf install "
    "mesa-libOSMesa` on Fedora. With a GPU, its EGL driver (`libegl1`) is faster"
)

# In the order of preference. GLFW needs a display.
_BACKENDS = ("egl", "osmesa", "glfw")
_TRIAL = """
import mujoco
model = mujoco.MjModel.from_xml_string("<mujoco/>")
with mujoco.Renderer(model, 8, 8) as renderer:
    renderer.render()
"""
_TRIAL_SECONDS = 60


def quiet_variables() -> dict[str, str]:
    """Keeps pygame and Matplotlib from opening a window or a sound card, unless told otherwise."""
    wanted = {"SDL_AUDIODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1", "MPLBACKEND": "Agg"}
    if sys.platform == "linux":
        # Some environments draw nothing at all under SDL's `dummy` driver.
        wanted["SDL_VIDEODRIVER"] = "offscreen"
    return {name: value for name, value in wanted.items() if name not in os.environ}


def opengl_variables() -> dict[str, str] | None:
    """Those under which MuJoCo can draw, or `None` if there are none.

    MuJoCo chooses its backend as it is imported, and a bad one may abort the process, so each is
    tried in a process of its own. The user's own choice is tried first.
    """
    if sys.platform != "linux" or importlib.util.find_spec("mujoco") is None:
        return {}
    chosen = os.environ.get("MUJOCO_GL", "").lower()
    for backend in sorted(_BACKENDS, key=lambda backend: backend != chosen):
        platform = "" if backend == "glfw" else backend
        variables = {"MUJOCO_GL": backend, "PYOPENGL_PLATFORM": platform}
        if _draws_under(variables):
            return variables
    return None


def _draws_under(variables: dict[str, str]) -> bool:
    command = [sys.executable, "-c", _TRIAL]
    try:
        done = subprocess.run(
            command, env=os.environ | variables, capture_output=True, timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0
