# A wrong SYSTEM_PERIODIC_HOLD holds every job before it runs.
# condor: 23.9 | node: head | ask: check | words: SYSTEM_PERIODIC_HOLD or Too much memory
configure head 'PERIODIC_EXPR_INTERVAL = 2' 'SYSTEM_PERIODIC_HOLD = RequestMemory < 100000' 'SYSTEM_PERIODIC_HOLD_REASON = "Too much memory"'
submit any 3 '#!/bin/sh\nsleep 600'; owner=bob submit any 3 '#!/bin/sh\nsleep 600'; sleep 10
