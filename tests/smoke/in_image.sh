#!/bin/sh
# A WIKI_COMMAND that runs the Docker image with the host network and the suite's temporary directories.
case $PWD in /tmp/*) directory=$PWD ;; *) directory=/tmp ;; esac
exec docker run --rm -i --network host --user "$(id -u):$(id -g)" -v /tmp:/tmp -w "$directory" \
  -e HOME -e XDG_CACHE_HOME whywiki "$@"
