"""skrl's algorithms as trainers."""

from falter._trainers.libraries import require

require("skrl", "skrl", since="2.0", mark="agents/torch/ppo/ppo_cfg.py")
