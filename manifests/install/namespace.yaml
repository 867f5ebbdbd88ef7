# Written by `npm run generate`. Change its source, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: coder-sync-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
