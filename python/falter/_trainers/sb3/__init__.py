"""The algorithms of Stable-Baselines3 and of sb3-contrib as trainers."""

from falter._support.importing import import_extra

import_extra("stable_baselines3")
