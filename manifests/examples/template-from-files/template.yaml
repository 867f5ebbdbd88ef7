apiVersion: coder.com/v1alpha1
kind: CoderTemplate
metadata:
  name: dev
spec:
  controlPlaneRef:
    name: main
  displayName: Development
  scheduling:
    defaultTTL: 8h
  source:
    configMaps:
      - name: dev-template
      - name: dev-machine
        path: modules/machine
  variables:
    - name: size
      value: big
