# exec2 was switched off for good, in good order.
# condor: 23.9 | node: exec1
on exec2 condor_off -master >/dev/null; sleep 5; submit any 4 '#!/bin/sh\nsleep 600'; sleep 8
