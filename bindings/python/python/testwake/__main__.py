"""The `testwake` program."""

import signal
import sys

from testwake import _native


def main() -> int:
    # Python would hold Ctrl-C back until the native call returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["testwake", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
