# Written by `npm run generate`. Change its source, not this file.
{{- if kindIs "map" .Values.image }}
  {{- if not (regexMatch "^([^@:/ ]+(:[0-9]+)?/)?[^@: ]*[^@:/ ]$" .Values.image.repository) }}
    {{- fail (printf "image.repository is %q, but must be a name such as registry.example.com/coder-sync. A tag goes in image.tag." .Values.image.repository) }}
  {{- end }}
{{- end }}
{{- if hasKey (merge dict .Values.podLabels .Values.commonLabels) "app.kubernetes.io/name" }}
  {{- fail "podLabels and commonLabels may not set app.kubernetes.io/name, by which the chart selects its pods." }}
{{- end }}
{{- range .Values.extraEnv }}
  {{- if has .name (list "HOST" "PORT" "METRICS_PORT" "LOG_LEVEL" "NODE_OPTIONS" "MALLOC_ARENA_MAX" "HOOK_TOKEN_FILE" "MARK_KEY_FILE" "TLS_CERT_FILE" "TLS_KEY_FILE" "ALLOWED_CODER_ORIGINS" "ALLOW_EXTRA_RULES") }}
    {{- fail (printf "extraEnv may not set %s, which the chart sets itself. See values.yaml." .name) }}
  {{- end }}
{{- end }}
