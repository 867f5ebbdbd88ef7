# Written by `npm run generate`. Change its source, not this file.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coder-sync-root
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coder-sync-ca
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  isCA: true
  commonName: coder-sync-ca
  secretName: coder-sync-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never
  issuerRef:
    name: coder-sync-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coder-sync-ca
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  ca:
    secretName: coder-sync-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  dnsNames:
    - coder-sync.coder-sync-system.svc
  secretName: coder-sync-tls
  privateKey:
    algorithm: ECDSA
    size: 256
  issuerRef:
    name: coder-sync-ca
