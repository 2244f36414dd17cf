# Snakemake 8 and later, with snakemake-executor-plugin-cluster-generic:
# each job becomes a task of the open run that GRUPPETTO_RUN names.
executor: cluster-generic
cluster-generic-submit-cmd: gruppetto-submit.py
cluster-generic-status-cmd: gruppetto-status.sh
cluster-generic-cancel-cmd: gruppetto-cancel.sh
jobs: 1000
max-jobs-per-second: 100
max-status-checks-per-second: 100
# A file server may take this long to show one host what another has written.
latency-wait: 60
# Snakemake's own default, 1000 MB, would become a limit for every rule that declares none.
default-resources:
  - mem_mb=0
