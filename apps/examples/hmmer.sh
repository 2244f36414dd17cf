#!/usr/bin/env bash
# A campaign of three steps from a sample sheet: build a profile of each protein family, search
# with it, and merge the hits. One row of the sheet is wrong at first. Once that is mended, only its
# family and the merge run. Needs Debian's hmmer and hmmer-examples.
#
# Usage: hmmer.sh [--slurm] [FOLDER]
set -euo pipefail

go_on=(gruppetto run run -n 4)
if [[ ${1:-} == --slurm ]]; then
    go_on=(gruppetto submit run -n 4 --wait)
    shift
fi
folder=${1:-hmmer-example}
tutorial=${HMMER_TUTORIAL:-/usr/share/doc/hmmer/examples/tutorial}

refuse() {
    echo "hmmer.sh: $1" >&2
    exit 2
}
command -v gruppetto >/dev/null || refuse "gruppetto is not on PATH"
command -v hmmsearch >/dev/null || refuse "hmmsearch is not on PATH; install hmmer"
[[ -d $tutorial ]] || refuse "$tutorial is missing; install hmmer-examples or set HMMER_TUTORIAL"
[[ ! -e $folder/run ]] || refuse "$folder holds a run already; remove it, or name another folder"
PATH=$(realpath "$(dirname "$(command -v gruppetto)")"):$PATH
mkdir -p -- "$folder"
cp -- "$tutorial"/{globins4.sto,fn3.sto,Pkinase.sto,globins45.fa,7LESS_DROME} "$folder"
cd -- "$folder"

cat >sheet.csv <<'END'
family,alignment,sequences
globin,globins4.sto,globins45.fa
fibronectin,fn3.sto,7LESS_DROME
kinase,Pkinsae.sto,7LESS_DROME
END

add_steps() {
    local add=(gruppetto add run --replace --idempotent) sheet=(--colsep ',' --header)
    "${add[@]}" "${sheet[@]}" --name 'build-{family}' \
        'hmmbuild --cpu 0 -o /dev/null {out}/profile {alignment}' :::: sheet.csv
    "${add[@]}" "${sheet[@]}" --name 'search-{family}' --after 'build-{family}' --cpus-per-task 2 \
        'hmmsearch --cpu 2 -o /dev/null --tblout {out}/hits {in}/profile {sequences}' :::: sheet.csv
    "${add[@]}" --name merge --after 'search-*' --mem-per-task 200M --publish merged \
        -- find '{in}' -name hits -exec sort -o '{out}/hits' '{}' +
} >/dev/null

add_steps
"${go_on[@]}" || [[ $? == 1 ]]
gruppetto explain run merge

sed -i s/Pkinsae/Pkinase/ sheet.csv
add_steps
gruppetto run run --dry-run
"${go_on[@]}"
gruppetto report run --tasks
echo "$folder/merged/hits has $(grep -cv '^#' merged/hits) hits"
