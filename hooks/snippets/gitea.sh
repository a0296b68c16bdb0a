#!/bin/sh
# Turns the gate on in each repository of a Gitea server whose default branch has .majordomus/.
# Run it as Gitea's account, with the folder that `[repository] ROOT` names:
#
#     sudo -u git sh gitea.sh /var/lib/gitea/data/gitea-repositories
set -eu
for repository in "${1:?name the folder that holds the repositories}"/*/*.git; do
    # Under safe.bareRepository=explicit, git uses a bare repository only where --git-dir names it.
    if git --git-dir="$repository" cat-file -e HEAD:.majordomus 2>/dev/null; then
        echo "$repository"
        git -C "$repository" majordomus init --server
    fi
done
