#!/usr/bin/env bash
# Fuzzes the parsers, from the files that the command's tests left. `./dev fuzz` calls this.
# Usage: tools/fuzz.sh BUILD_FOLDER SECONDS [PARSER...]
set -euo pipefail

build=$1
seconds=$2
shift 2
[ $# != 0 ] || set -- sigmf archive wav npy table gadget tipsy phantom sdriq mask words

seeds_of() {
    local -A patterns=([sigmf]='\.sigmf-meta' [archive]='\.sigmf(\.[a-z]+)?' [wav]='\.wav'
        [npy]='\.npy' [table]='\.(csv|tsv|txt)' [gadget]='(gadget|binary|gear).*' [tipsy]='tipsy.*'
        [phantom]='/dump' [sdriq]='\.sdriq' [mask]='\.json')
    find "$build/seeds" -type f -size -140k -regextype egrep -iregex ".*${patterns[$1]}"
}

for parser in "$@"; do
    folder=$build/$parser
    mkdir -p "$folder/corpus"
    if [ "$parser" = words ]; then
        # The names of the files, and the values of options.
        { find "$build/seeds" -type f -printf '%f\n' | sort -u
            printf '%s\n' 433.92MHz 100ms 2^20 4Ki 1,4:6,10:5:30 ri16_be kaiser:8 'sample_rate=5e5'
        } | while read -r word; do printf %s "$word" >"$folder/corpus/$(cksum <<<"$word")"; done
    else
        seeds_of "$parser" | while read -r file; do cp "$file" "$folder/corpus/$(cksum <"$file")"; done
    fi
    # Short inputs run faster, and text and samples that are cut short still parse.
    declare -A lengths=([table]=2048 [wav]=2048 [words]=2048 [npy]=16384 [mask]=8192)
    echo "== $parser; what it finds goes in $folder"
    (cd "$folder" && TWIDDLE_FUZZ=$parser "$build/bin/twiddle-fuzz" corpus -max_total_time="$seconds" \
        -max_len="${lengths[$parser]:-0}" -timeout=10 -malloc_limit_mb=1024 -verbosity=0 -print_funcs=0 -print_final_stats=1)
done
