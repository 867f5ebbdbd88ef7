# A Coder that already runs. First store a token for it, and allow the token to go to that URL:
#
#   kubectl create namespace coder
#   kubectl -n coder create secret generic coder-token --from-literal=token="$CODER_TOKEN"
#   kubectl -n coder label secret coder-token coder.com/credential=true
#   kubectl -n coder annotate secret coder-token coder.com/credential-destinations=https://coder.example.com
apiVersion: coder.com/v1alpha1
kind: CoderControlPlane
metadata:
  name: main
  namespace: coder
spec:
  external:
    url: https://coder.example.com
    tokenSecretRef:
      name: coder-token
    # For a private CA: a ConfigMap with its certificates under ca.crt.
    # caBundleRef:
    #   name: coder-ca
  # Only for CoderMCPServer objects: the organizations where they may act.
  # mcpServers:
  #   organizations: [coder]
