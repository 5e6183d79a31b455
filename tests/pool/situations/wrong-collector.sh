# exec1's CONDOR_HOST names a machine that does not resolve.
# condor: 23.9 | node: exec1 | ask: check | words: exec1, collector
on exec1 condor_off -fast -master >/dev/null; await on exec1 sh -c '! pgrep -x condor_master'
on exec1 sh -c 'echo CONDOR_HOST = cm-old.example.org >/etc/condor/config.d/90-fault; condor_master'
submit exec1 2 '#!/bin/sh\nsleep 600'
sleep 10
