# exec1 has no signing key, and its only IDTOKEN has expired.
# condor: 23.9 | node: exec1 | ask: check | words: token, expired | opened: yes
on head condor_token_create -identity condor@example.org -lifetime 1 | on exec1 sh -c 'umask 077; cat >/etc/condor/tokens.d/node'
on exec1 condor_off -fast -master >/dev/null
await on exec1 sh -c '! pgrep -x condor_master'
sleep 1
on exec1 sh -c 'rm /etc/condor/passwords.d/POOL; condor_master'
submit exec1 1 '#!/bin/sh\nsleep 600'
await on exec1 grep -q 'AUTHENTICATE' /var/log/condor/StartLog
