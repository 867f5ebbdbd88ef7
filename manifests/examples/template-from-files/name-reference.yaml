# Tells Kustomize to write each generated ConfigMap's full name into the CoderTemplate.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - kind: CoderTemplate
        path: spec/source/configMaps/name
