#!/bin/sh
# A stand-in for pdftotext. It prints the word after the PDF's version, or hangs if that is `hang`.
PATH=$STANDIN_PATH
read -r _ word
if [ "$word" = hang ]; then
    : >"${HOME%/home}/pids/$$"
    exec sleep 300
fi
printf '%s\fPage two\f' "$word"
