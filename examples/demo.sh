#!/bin/sh
# A tour of the command line, on text and on a table. Usage: sh examples/demo.sh FOLDER
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
cp "$examples/messages.csv" .
python "$examples/wine.py"

show() {
    printf '\n$'
    for word in "$@"; do
        case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    echo
    "$@"
}

show lidstone train messages.csv --label label -o spam.lid
show lidstone predict spam.lid --text "Running late, see you at the station"
show lidstone explain spam.lid --text "Claim your free prize now"

show lidstone train wine-train.csv --label cultivar -o wine.lid
show lidstone evaluate wine.lid wine-test.csv
