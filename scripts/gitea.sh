#!/bin/sh
# Runs a throwaway Gitea on loopback until it is stopped: scripts/gitea.sh FOLDER PORT
# FOLDER/url holds its address, and FOLDER/admin-token a token of the administrator `admin`.
set -eu
[ $# -eq 2 ] || { echo "usage: $0 FOLDER PORT" >&2; exit 2; }
command -v gitea >/dev/null || { echo "gitea is not on PATH. conda-forge has it." >&2; exit 2; }
mkdir -p "$1/custom/conf"
folder=$(cd "$1" && pwd)
export GITEA_WORK_DIR="$folder" HOME="$folder" USER="${USER:-$(id -un)}"
# Gitea starts itself three times for each push, as its git hooks. Less garbage collection makes that a third faster.
export GOGC=400

cat >"$folder/custom/conf/app.ini" <<INI
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $2
ROOT_URL = http://127.0.0.1:$2/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
INI

if [ ! -s "$folder/admin-token" ]; then
    gitea migrate
    gitea admin user create --admin --username admin --email admin@example.com --random-password \
        --must-change-password=false >/dev/null
    # As root, a warning comes before the token.
    token=$(gitea admin user generate-access-token --username admin --scopes all --raw)
    (umask 077 && echo "$token" | tail -n 1 >"$folder/admin-token")
fi
echo "http://127.0.0.1:$2" >"$folder/url"
exec gitea web
