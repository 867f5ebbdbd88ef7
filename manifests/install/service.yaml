# Written by `npm run generate`. Change its source, not this file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  replicas: 2
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coder-sync
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: coder-sync
      initContainers:
        - name: wait-for-secrets
          image: coder-sync:0.2.0
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          command:
            - sh
            - -c
            - for file; do until test -s "$file"; do echo "Waiting for $file"; sleep 2; done; done
            - sh
            - /etc/coder-sync/secret/accepted-tokens
            - /etc/coder-sync/secret/mark-keys
            - /etc/coder-sync/tls/tls.crt
            - /etc/coder-sync/tls/tls.key
          volumeMounts:
            - name: secret
              mountPath: /etc/coder-sync/secret
              readOnly: true
            - name: tls
              mountPath: /etc/coder-sync/tls
              readOnly: true
      containers:
        - name: coder-sync
          image: coder-sync:0.2.0
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          env:
            - name: HOST
              value: "*"
            - name: PORT
              value: "8080"
            - name: METRICS_PORT
              value: "9090"
            - name: LOG_LEVEL
              value: info
            - name: NODE_OPTIONS
              value: --max-semi-space-size=4 --v8-pool-size=1
            - name: MALLOC_ARENA_MAX
              value: "1"
            - name: HOOK_TOKEN_FILE
              value: /etc/coder-sync/secret/accepted-tokens
            - name: MARK_KEY_FILE
              value: /etc/coder-sync/secret/mark-keys
            - name: TLS_CERT_FILE
              value: /etc/coder-sync/tls/tls.crt
            - name: TLS_KEY_FILE
              value: /etc/coder-sync/tls/tls.key
            - name: ALLOWED_CODER_ORIGINS
              value: ""
            - name: ALLOW_EXTRA_RULES
              value: "false"
          ports:
            - name: hooks
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          readinessProbe:
            httpGet:
              path: /readyz
              port: hooks
              scheme: HTTPS
            initialDelaySeconds: 10
            timeoutSeconds: 3
            periodSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: hooks
              scheme: HTTPS
            initialDelaySeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command:
                  - sleep
                  - "5"
          volumeMounts:
            - name: secret
              mountPath: /etc/coder-sync/secret
              readOnly: true
            - name: tls
              mountPath: /etc/coder-sync/tls
              readOnly: true
      volumes:
        - name: secret
          secret:
            secretName: coder-sync
            optional: true
        - name: tls
          secret:
            secretName: coder-sync-tls
            optional: true
---
apiVersion: v1
kind: Service
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  selector:
    app.kubernetes.io/name: coder-sync
  ports:
    - name: hooks
      port: 443
      targetPort: hooks
    - name: metrics
      port: 9090
      targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
