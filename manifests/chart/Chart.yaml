# Written by `npm run generate`. Change its source, not this file.
apiVersion: v2
name: coder-sync
description: Runs Coder's moving parts from Kubernetes manifests, behind Metacontroller
version: 0.2.0
appVersion: 0.2.0
