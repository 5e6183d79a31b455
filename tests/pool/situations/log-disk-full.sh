# Rotation is off (MAX_DEFAULT_LOG = 0) and the file system of exec1's LOG is full, so its daemons exit.
# condor: 23.9 | node: exec1 | ask: check | words: /var/log/condor, full or space | opened: yes
on exec1 condor_off -fast -master >/dev/null
await on exec1 sh -c '! pgrep -x condor_master'
on exec1 sh -c 'mount -t tmpfs -o size=1m,mode=755 tmpfs /var/log/condor; chown condor: /var/log/condor
    printf "MAX_DEFAULT_LOG = 0\nALL_DEBUG = D_FULLDEBUG\n" >/etc/condor/config.d/90-fault; condor_master'
await on head sh -c 'condor_status -af Machine | grep exec1'
on exec1 sh -c 'cat /dev/zero >/var/log/condor/StartLog.old' 2>/dev/null || true
submit exec1 1 '#!/bin/sh\nsleep 600'
await on exec1 sh -c '! pgrep -x condor_startd'
