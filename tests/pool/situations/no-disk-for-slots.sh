# RESERVED_DISK leaves both nodes no disk.
# condor: 25 | node: exec1 | ask: check | words: disk
for n in exec1 exec2; do configure $n 'RESERVED_DISK = 90000000'; on $n condor_restart -fast -daemon startd >/dev/null; done; sleep 12
submit any 4 '#!/bin/sh\nsleep 600'
sleep 10
