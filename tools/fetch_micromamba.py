"""Install micromamba from conda-forge: fetch_micromamba.py FOLDER_WITH_RATTLER PREFIX."""

import asyncio
import os
import sys


async def fetch(prefix: str) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    asyncio.run(fetch(sys.argv[2]))
    os._exit(0)  # rattler's threads can crash an orderly shutdown
