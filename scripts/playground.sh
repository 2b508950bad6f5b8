# shellcheck shell=bash
# A throwaway server with a fresh secret, and tokens signed with it. For `demo` and `run`.

server=${JWT_TEST_SERVER:-redis-server}
client=${server%-server}-cli
folder=$(mktemp -d)
secret=$(openssl rand -hex 32)
server_pid=
trap '[[ -z $server_pid ]] || kill "$server_pid" 2>/dev/null; wait; rm -rf "$folder"' EXIT

cli() { "$client" -s "$folder/socket" "$@"; }

# start_server MODULE PORT
start_server() {
  echo "$secret" >"$folder/secret"
  {
    echo "loadmodule '$(realpath "$1")'"
    grep -v '^loadmodule ' "$(dirname "${BASH_SOURCE[0]}")/../redis.conf.example"
  } >"$folder/redis.conf"
  "$server" "$folder/redis.conf" --port "$2" --dir "$folder" --unixsocket "$folder/socket" \
    --jwt.secret-file "$folder/secret" >"$folder/log" 2>&1 &
  server_pid=$!
  until [[ $(cli PING 2>/dev/null) == PONG ]]; do
    kill -0 "$server_pid" 2>/dev/null || { cat "$folder/log" >&2 && exit 1; }
    sleep 0.05
  done
}

base64url() { openssl base64 -A | tr '+/' '-_' | tr -d '='; }

# new_token SUBJECT [VERSION]: under HS256, and good for an hour
new_token() {
  local now claims signed
  now=$(date +%s)
  claims=$(printf '{"sub":"%s","jti":"%s",%s"iat":%d,"exp":%d}' \
    "$1" "$(openssl rand -hex 4)" "${2:+\"tv\":$2,}" "$now" $((now + 3600)))
  signed=$(printf '{"alg":"HS256","typ":"JWT"}' | base64url).$(printf %s "$claims" | base64url)
  echo "$signed.$(printf %s "$signed" | openssl dgst -sha256 -binary -hmac "$secret" | base64url)"
}
