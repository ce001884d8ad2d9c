"""rsl_rl's algorithms as trainers."""

from falter._trainers.libraries import require

require("rsl_rl", "rsl-rl-lib", since="5.0", mark="modules/distribution.py")
