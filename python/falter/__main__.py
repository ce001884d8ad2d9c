"""The `falter` command: the Rust command line, with Python plugged in."""

import os
import sys

from falter import _native
from falter._bridge.host import Host


def main() -> int:
    # Results keep the real standard output. All that user code prints, from C too, goes to
    # standard error.
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb", buffering=0) as results:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        try:
            return _native.main(["falter", *sys.argv[1:]], Host(), results)
        except KeyboardInterrupt:
            return 130


if __name__ == "__main__":
    sys.exit(main())
