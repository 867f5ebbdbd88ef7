# Written by `npm run generate`. Change its source, not this file.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
  policyTypes:
    - Ingress
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: metacontroller
      ports:
        - port: 8080
          protocol: TCP
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9090
          protocol: TCP
