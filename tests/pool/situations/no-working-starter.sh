# exec1's starters cannot open their logs.
# condor: 25 | node: exec1 | ask: check | words: exec1, starter
configure exec1 'STARTER_LOG = /var/log/gone/StarterLog'
submit exec1 3 '#!/bin/sh\nsleep 600'; sleep 12
