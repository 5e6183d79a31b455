# exec1's START has a syntax error, and the startd restarts.
# condor: 25 | node: exec1 | ask: check | words: exec1, START, does not parse
on exec1 sh -c 'echo "START = (true &&" >/etc/condor/config.d/90-fault; condor_restart -fast -startd >/dev/null'; sleep 8; submit exec1 3 '#!/bin/sh\nsleep 600'; sleep 10
