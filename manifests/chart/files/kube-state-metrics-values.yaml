# Written by `npm run generate`. Change its source, not this file.
rbac:
  extraRules:
    - apiGroups:
        - coder.com
      resources:
        - codercontrolplanes
        - coderprovisioners
        - codertemplates
        - coderworkspaceproxies
        - coderaiproviders
        - codermcpservers
        - coderaigatewaykeys
        - coderchatmodels
        - codercleanups
        - codercleanuptasks
      verbs:
        - list
        - watch
customResourceState:
  enabled: true
  config:
    kind: CustomResourceStateMetrics
    spec:
      resources:
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderControlPlane
          resourcePlural: codercontrolplanes
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderControlPlane
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderProvisioner
          resourcePlural: coderprovisioners
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderProvisioner
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderTemplate
          resourcePlural: codertemplates
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderTemplate
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderWorkspaceProxy
          resourcePlural: coderworkspaceproxies
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderWorkspaceProxy
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderAIProvider
          resourcePlural: coderaiproviders
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderAIProvider
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderMCPServer
          resourcePlural: codermcpservers
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderMCPServer
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderAIGatewayKey
          resourcePlural: coderaigatewaykeys
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderAIGatewayKey
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderChatModel
          resourcePlural: coderchatmodels
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderChatModel
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderCleanup
          resourcePlural: codercleanups
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderCleanup
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
        - groupVersionKind:
            group: coder.com
            version: v1alpha1
            kind: CoderCleanupTask
          resourcePlural: codercleanuptasks
          metricNamePrefix: coder_sync_object
          commonLabels:
            kind: CoderCleanupTask
          labelsFromPath:
            namespace:
              - metadata
              - namespace
            name:
              - metadata
              - name
          metrics:
            - name: created
              help: When the object was created, in Unix time.
              each:
                type: Gauge
                gauge:
                  path:
                    - metadata
                    - creationTimestamp
            - name: condition
              help: 1 while the condition is true.
              each:
                type: Gauge
                gauge:
                  path:
                    - status
                    - conditions
                  labelsFromPath:
                    type:
                      - type
                    reason:
                      - reason
                  valueFrom:
                    - status
