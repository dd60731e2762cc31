"""The `warpsmith` command."""

import os
import sys

from warpsmith._files import executable


def main() -> None:
    tool = executable()
    os.execv(tool, [str(tool), *sys.argv[1:]])


if __name__ == "__main__":
    main()
