# Metacontroller's own manifests, with the flags that coder-sync needs. kubectl fetches them with git.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - https://github.com/metacontroller/metacontroller//manifests/production?ref=v4.17.2
patches:
  - target:
      kind: StatefulSet
      name: metacontroller
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args
        value:
          - --client-go-qps=500
          - --client-go-burst=1000
          - --workers=10
          - --discovery-interval=10s
