#!/usr/bin/env bash
# Searches the HMMER tutorial's profiles against its sequences, once in a plain loop and once on a
# farm with a slowed worker, and compares the hits. Needs Debian's hmmer and hmmer-examples.
#
# Usage: hmmer.sh [FOLDER [REPEATS]]
set -euo pipefail

folder=${1:-hmmer-example}
repeats=${2:-6}
tutorial=${HMMER_TUTORIAL:-/usr/share/doc/hmmer/examples/tutorial}
profiles=(Pkinase.hmm globins4.hmm fn3.hmm)
databases=(fn3.sto globins45.fa Pkinase.sto 7LESS_DROME)
search=(hmmsearch --cpu 0 --max -o /dev/null)

refuse() {
    echo "hmmer.sh: $1" >&2
    exit 2
}
[[ $repeats =~ ^[1-9][0-9]*$ ]] || refuse "REPEATS is a positive whole number, not '$repeats'"
command -v gruppetto >/dev/null || refuse "gruppetto is not on PATH"
command -v hmmsearch >/dev/null || refuse "hmmsearch is not on PATH; install hmmer"
[[ -d $tutorial ]] || refuse "$tutorial is missing; install hmmer-examples or set HMMER_TUTORIAL"
tutorial=$(realpath "$tutorial")
gruppetto=$(realpath "$(command -v gruppetto)")
mkdir -p -- "$folder"
cd -- "$folder"

# The tutorial's searches take milliseconds, too little for any worker to fall behind.
for database in "${databases[@]}"; do
    for ((copy = 0; copy < repeats; ++copy)); do cat "$tutorial/$database"; done >"$database"
done
for profile in "${profiles[@]}"; do cp "$tutorial/$profile" .; done

for profile in "${profiles[@]}"; do
    for database in "${databases[@]}"; do
        echo "${search[*]} --tblout {out}/hits $profile $database" >&3
        "${search[@]}" --tblout /dev/stdout "$profile" "$database"
    done
done 3>tasks.txt | grep -v '^#' | sort >serial-hits.txt

"$gruppetto" run -n 4 --idempotent --inject slow:1:200 --out run --overwrite tasks.txt
grep -hv '^#' run/results/*/hits | sort >farm-hits.txt

cmp serial-hits.txt farm-hits.txt
echo "the farm found the same $(wc -l <farm-hits.txt) hits as the serial run"
