#!/usr/bin/env bash
# manual.sh GRUPPETTO PAGE: writes the man page from the command's own help.
set -euo pipefail
gruppetto=$1
page=$2
# A build inside an MPI job must not make the command take itself for a rank.
unset OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK GRUPPETTO_OPTIONS

# Options become a list, usage and indented lines stay as they are, and the rest is filled.
as_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`/\\(ga/g' | awk '
        function enter(wanted) {
            if (mode == "verbatim" && wanted != mode) print ".fi"
            if (wanted != mode && (wanted == "verbatim" || wanted == "text")) print ".PP"
            if (wanted != mode && wanted == "verbatim") print ".nf"
            mode = wanted
        }
        function line(text) { print "\\&" text }
        /^$/ { enter(""); next }
        /^Options:$/ { enter("options"); next }
        mode == "options" {
            if ($0 ~ /^  \\-/) {
                sub(/^  /, "")
                end = match($0, /  |$/)
                names = substr($0, 1, end - 1)
                gsub(/,\\-/, ", \\-", names)
                print ".TP\n\\fB" names "\\fR"
                $0 = substr($0, end)
            }
            sub(/^ +/, "")
            if ($0 != "") line($0)
            next
        }
        /^Usage: |^ / { enter("verbatim"); line($0); next }
        { enter("text"); line($0) }
        END { enter("") }'
}

help=$("$gruppetto" --help)
version=$("$gruppetto" --version)
summary=${help%%$'\n'*}
summary=${summary#*: }
{
    echo ".TH GRUPPETTO 1 \"\" \"$version\" \"User Commands\""
    printf '.nh\n.ad l\n.SH NAME\ngruppetto \\- %s\n.SH SYNOPSIS\n' "${summary%.}"
    tail -n +2 <<<"$help" | as_roff
    echo ".SH VERBS"
    awk '/^Example/ { exit } /^  [a-z]/ { print $1 }' <<<"$help" | while read -r verb; do
        echo ".SS gruppetto $verb"
        "$gruppetto" "$verb" --help | as_roff
    done
    echo ".SH POLICIES"
    "$gruppetto" policies | sed 's/^./ &/' | as_roff
    cat <<'END'
.SH ENVIRONMENT
.TP
.B GRUPPETTO_OPTIONS
Options of \fBgruppetto run\fR, for it and for linked programs.
.SH SEE ALSO
The manual in \fIshare/doc/gruppetto\fR of the installation.
END
} >"$page.new"
mv "$page.new" "$page"
