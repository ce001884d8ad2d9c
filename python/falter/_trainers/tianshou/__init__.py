"""Tianshou's algorithms as trainers."""

from falter._trainers.libraries import require

require("tianshou", "tianshou", since="2.0", mark="algorithm/algorithm_base.py")
