"""The nodes have no debugger, so they get this machine's."""

import re
import shutil
import subprocess
from pathlib import Path


def install_eu_stack(pool, node):
    program = shutil.which("eu-stack")
    assert program, "this test needs eu-stack, from the package elfutils"
    linked = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    pool.sh(node, "mkdir -p /opt/elfutils")
    for file in map(Path, [program, *re.findall(r"=> (\S*/lib(?:elf|dw)\.\S+)", linked)]):
        copy = f"cat >/opt/elfutils/{file.name}; chmod 755 /opt/elfutils/{file.name}"
        subprocess.run(pool.argv(node, "sh", "-c", copy), input=file.read_bytes(), check=True)
    wrapper = '#!/bin/sh\nLD_LIBRARY_PATH=/opt/elfutils exec /opt/elfutils/eu-stack "$@"\n'
    pool.sh(node, "cat >/usr/bin/eu-stack; chmod 755 /usr/bin/eu-stack", stdin=wrapper)
