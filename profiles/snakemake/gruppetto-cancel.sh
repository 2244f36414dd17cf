#!/usr/bin/env bash
# Cancels the tasks of these names, when Snakemake is interrupted.
exec gruppetto cancel "$GRUPPETTO_RUN" "$@"
