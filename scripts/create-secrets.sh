#!/bin/sh
# Makes the two Secrets that an install names: hook token and mark key, and the hook certificate.
# A Secret that exists is left as it is, so running this again never replaces a key.
#
# Usage: scripts/create-secrets.sh [NAMESPACE]
#   SKIP_TLS=true              leaves the certificate to cert-manager
#   EXTRA_NAMES=IP:127.0.0.1   adds subject alternative names, separated by commas
set -eu

namespace=${1:-coder-sync-system}
umask 077
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

missing() {
  found=$(kubectl --namespace="$namespace" get --ignore-not-found --output=name -- "$@") || exit
  [ -z "$found" ] || echo "$found unchanged"
  [ -z "$found" ]
}

# Values go through files, since every user of a machine can read a command's arguments.
if missing namespace "$namespace"; then
  kubectl create namespace --save-config "$namespace"
fi

if missing secret coder-sync; then
  openssl rand -hex -out "$folder/token" 32
  openssl rand -hex -out "$folder/key" 32
  kubectl --namespace="$namespace" create secret generic coder-sync \
    --from-file=hook-token="$folder/token" \
    --from-file=accepted-tokens="$folder/token" \
    --from-file=mark-keys="$folder/key"
fi

if [ "${SKIP_TLS:-}" != true ] && missing secret coder-sync-tls; then
  openssl ecparam -name prime256v1 -genkey -noout -out "$folder/tls.key"
  openssl req -x509 -new -key "$folder/tls.key" -days 3650 -subj /CN=coder-sync -out "$folder/tls.crt" \
    -addext "subjectAltName=DNS:coder-sync.$namespace.svc${EXTRA_NAMES:+,$EXTRA_NAMES}"
  kubectl --namespace="$namespace" create secret generic coder-sync-tls --type=kubernetes.io/tls \
    --from-file="$folder/tls.key" --from-file="$folder/tls.crt" --from-file=ca.crt="$folder/tls.crt"
fi
