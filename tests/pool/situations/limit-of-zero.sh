# A transform gives every job a concurrency limit, and the default limit is 0.
# condor: 23.9 | node: head | ask: check | words: concurrency
configure head 'CONCURRENCY_LIMIT_DEFAULT = 0' 'JOB_TRANSFORM_NAMES = L' 'JOB_TRANSFORM_L @=end' 'SET ConcurrencyLimits "site"' '@end'
submit any 4 '#!/bin/sh\nsleep 600'; owner=bob submit any 4 '#!/bin/sh\nsleep 600'
sleep 10
