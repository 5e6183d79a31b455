# condor_dagman has lost its x bit on head.
# condor: 25 | node: head | ask: check | words: dagman, execut or permission
"$pool" as alice head sh -c 'printf "executable=/bin/true\nqueue\n" >n.sub; for i in 1 2 3; do echo JOB a n.sub >d$i.dag; condor_submit_dag -no_submit d$i.dag; done'
on head chmod 644 /usr/bin/condor_dagman
"$pool" as alice head sh -c 'for i in 1 2 3; do condor_submit d$i.dag.condor.sub; done'
sleep 10
