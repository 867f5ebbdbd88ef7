# Written by `npm run generate`. Change its source, not this file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coder-sync
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  replicas: {{ toJson .Values.replicas }}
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
        {{- with merge dict .Values.podLabels .Values.commonLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints: {{ toJson .Values.topologySpreadConstraints }}
      initContainers:
        - name: wait-for-secrets
          image: {{ toJson (include `coder-sync.image` .) }}
          imagePullPolicy: {{ toJson (include `coder-sync.imagePullPolicy` .) }}
          resources: {{ toJson .Values.resources }}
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
          image: {{ toJson (include `coder-sync.image` .) }}
          imagePullPolicy: {{ toJson (include `coder-sync.imagePullPolicy` .) }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          env:
            - name: HOST
              value: {{ toJson .Values.listenAddress }}
            - name: PORT
              value: "8080"
            - name: METRICS_PORT
              value: "9090"
            - name: LOG_LEVEL
              value: {{ toJson .Values.logLevel }}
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
              value: {{ toJson (join `,` .Values.allowedCoderOrigins) }}
            - name: ALLOW_EXTRA_RULES
              value: {{ toJson (join `,` .Values.allowExtraRules) }}
            {{- if .Values.platformUserIDs }}
            - name: PLATFORM_USER_IDS
              value: {{ toJson (join `,` .Values.platformUserIDs) }}
            {{- end }}
            {{- if .Values.clusterDomain }}
            - name: CLUSTER_DOMAIN
              value: {{ toJson (join `,` .Values.clusterDomain) }}
            {{- end }}
            {{- if .Values.proxy.httpProxy }}
            - name: HTTP_PROXY
              value: {{ toJson (join `,` .Values.proxy.httpProxy) }}
            {{- end }}
            {{- if .Values.proxy.httpsProxy }}
            - name: HTTPS_PROXY
              value: {{ toJson (join `,` .Values.proxy.httpsProxy) }}
            {{- end }}
            {{- if .Values.proxy.noProxy }}
            - name: NO_PROXY
              value: {{ toJson (join `,` .Values.proxy.noProxy) }}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom: {{ toJson .Values.extraEnvFrom }}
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
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: secret
          secret:
            secretName: {{ toJson .Values.secretName }}
            optional: true
        - name: tls
          secret:
            secretName: {{ toJson .Values.tls.secretName }}
            optional: true
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
---
apiVersion: v1
kind: Service
metadata:
  name: coder-sync
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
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
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
