"""The search for causes, beside other libraries' searches.

python benchmarks/causes [planted] [cartpole] [acas-xu] [lunar-lander]

It needs `pip install cma optuna ribs mdpfuzz`, and ../shared/data for the published tasks.
"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import planted_tables
import published_tables
from published import PUBLISHED

for part in sys.argv[1:] or ["planted", *PUBLISHED]:
    if part == "planted":
        planted_tables.show()
    else:
        published_tables.show(PUBLISHED[part]())
