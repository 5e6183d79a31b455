# An update left exec1's startd empty.
# condor: 23.9 | node: exec1 | ask: check | words: exec1, startd
on exec1 sh -c 'rm /usr/sbin/condor_startd; install -m 755 /dev/null /usr/sbin/condor_startd; pkill -TERM -x condor_startd'
sleep 5; submit exec1 3 '#!/bin/sh\nsleep 600'; sleep 12
