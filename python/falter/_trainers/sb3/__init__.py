"""Stable-Baselines3's algorithms as trainers."""

from falter._support.importing import import_extra

import_extra("stable_baselines3")
