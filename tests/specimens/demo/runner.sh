#!/usr/bin/env bash
# Runs a job for a caller that holds a lock on descriptor 9. The job must not keep that lock.
echo $$ >job.pid
exec 9>&-
exec "$@"
